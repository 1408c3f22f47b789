package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/report"
)

var phases = map[release.Phase]string{
	release.Applying:    "applying the manifest",
	release.RunningHook: "running a hook",
	release.Waiting:     "waiting for the workloads",
	release.Removing:    "removing the objects",
}

func describe(progress release.Report) string {
	if progress.Awaited != "" {
		return "waiting for " + progress.Awaited + " to go"
	}
	return phases[progress.Phase]
}

// note keeps the worker's progress. A write that fails loses only a line of text: the outcome names the revision too.
func (r *run) note(ctx context.Context, progress release.Report) {
	r.mu.Lock()
	progress.Revision = cmp.Or(progress.Revision, r.progress.Revision)
	changed := r.progress != progress
	r.progress = progress
	r.mu.Unlock()
	if changed {
		_ = r.update(ctx, `progress = $3, revision = $4`, instance.Storable(describe(progress)), progress.Revision)
	}
}

func (r *run) seen() release.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.progress
}

// waiting reports whether Helm now depends on the cluster's controllers.
func (r *run) waiting() bool {
	seen := r.seen()
	return seen.Revision > 0 && (seen.Phase == release.Waiting || seen.Phase == release.RunningHook)
}

// monitor says what the operation waits for, and aborts it as soon as it cannot succeed, or else at its deadline.
func (r *run) monitor(ctx context.Context) {
	running, err := r.Access.OpenRelease(ctx, r.place, r.record.Name)
	if err != nil {
		return
	}
	start, deadline := time.Now(), *r.op.Deadline
	if r.attempt > 1 && time.Until(deadline) < patience {
		// The time was lost to an interruption, and the workloads may be ready by now.
		deadline = start.Add(patience)
	}
	var last diagnose.Progress
	rejoining := r.op.Kind != instance.Install && r.op.Kind != instance.Stop
	// A look is a dozen requests, and most small releases are ready before the first.
	for wait := 3 * time.Second; pause(ctx, wait); wait = min(time.Second+time.Since(start)/30, 5*time.Second) {
		if rejoining && r.seen().Phase == release.Waiting {
			err := r.rejoinQueues(ctx)
			if rejoining = err != nil; errors.Is(err, errNoRightToQueues) && r.abort(ctx, r.id, instance.Outcome{Cause: err.Error()}) == nil {
				return
			}
		}
		last = r.look(ctx, running, last)
		why := instance.Outcome{Cause: instance.Storable(last.Text), Findings: last.Findings}
		if !last.Hopeless {
			if time.Now().Before(deadline) {
				continue
			}
			why.Cause = fmt.Sprintf("not finished after %s: %s", r.op.Timeout, cmp.Or(why.Cause, describe(r.seen()), "rendering the chart"))
		}
		r.Inspector.Cite(ctx, r.record.Tenant(), running, r.op, why.Findings)
		if r.abort(ctx, r.id, why) == nil {
			return
		}
	}
}

// look returns last if there is nothing new to be learnt.
func (r *run) look(ctx context.Context, running *diagnose.Release, last diagnose.Progress) diagnose.Progress {
	// A stop does not wait for anything to become ready, and its worker says what is left.
	if !r.waiting() || r.op.Kind == instance.Stop {
		return last
	}
	now, err := running.Progress(ctx)
	if err != nil || now.Revision != r.seen().Revision {
		return last
	}
	if now.Text != last.Text && !now.Ready {
		_ = r.update(ctx, `progress = $3`, instance.Storable(now.Text))
	}
	return now
}

// explain gives a failure its cause from the cluster, and keeps the diagnosis. Helm says only which wait ended.
func (r *run) explain(ctx context.Context, result release.Report) string {
	var aborted instance.Outcome
	if err := r.Operations.Read(ctx, r.id, "outcome", &aborted); err == nil && aborted.Cause != "" {
		r.op.Findings = aborted.Findings
		return aborted.Cause
	}
	running, err := r.Access.OpenRelease(ctx, r.place, r.record.Name)
	if err != nil || !r.waiting() {
		return result.Cause
	}
	found, err := running.Diagnose(ctx)
	if err != nil || found.Report.Count(report.Error) == 0 {
		return result.Cause
	}
	r.Inspector.Cite(ctx, r.record.Tenant(), running, r.op, found.Report.Findings)
	r.op.Findings = found.Report.Findings
	return found.Summary + "; Helm said: " + result.Cause
}
