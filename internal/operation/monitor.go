package operation

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/pause"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/wording"
)

var phases = map[release.Phase]string{
	release.Applying:    "applying the manifest",
	release.RunningHook: "running a hook",
	release.Waiting:     "waiting for the workloads",
	release.Removing:    "removing the objects",
	release.Stopping:    "switching the workloads off",
	release.Resuming:    "switching the workloads on",
}

func describe(progress release.Report) string {
	if progress.Awaited != "" {
		return "waiting for " + progress.Awaited + " to go"
	}
	return phases[progress.Phase]
}

// note keeps the worker's progress. A write that fails loses only a line of text: the outcome names the revision too.
func (r *run) note(ctx context.Context, progress release.Report) {
	if r.op.Kind == instance.Stop && progress.Phase == release.Removing {
		progress.Awaited = cmp.Or(progress.Awaited, "the pods")
	}
	r.mu.Lock()
	progress.Revision = cmp.Or(progress.Revision, r.progress.Revision, r.op.Revision)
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

// revision is the one that the operation has made so far, or 0.
func (r *run) revision() int { return max(r.op.Revision, r.seen().Revision) }

// limit aborts an attempt that outlasts the deadline. A worker waits for nothing, so each has some time, however late it starts.
func (r *run) limit(ctx context.Context) {
	for wait := max(time.Until(*r.op.Deadline), patience); pause.For(ctx, wait); wait = time.Second {
		if r.abort(ctx, r.id, instance.Outcome{Cause: r.overdue(cmp.Or(describe(r.seen()), "rendering the chart"))}) == nil {
			return
		}
	}
}

func (r *run) overdue(awaited string) string {
	return fmt.Sprintf("not finished after %s: %s", wording.Duration(r.op.Timeout), awaited)
}

// explain gives a failure the cause and the findings for which it was aborted, if it was.
func (r *run) explain(ctx context.Context, result release.Report) string {
	var aborted instance.Outcome
	if err := r.Operations.Read(ctx, r.id, "outcome", &aborted); err == nil && aborted.Cause != "" {
		r.op.Findings = aborted.Findings
		return aborted.Cause
	}
	return result.Cause
}
