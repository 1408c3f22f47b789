package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/release"
)

// look is one look at what a parked operation waits for. It takes no lease: its writes count only while no later attempt has begun.
type look struct {
	*run
	running *diagnose.Release
	// late says that the deadline had passed when the look began.
	late bool
}

// look returns nil if it is time for a worker: to go on, or to fail the revision. Anything else is for River.
func (w *worker) look(ctx context.Context, record instance.Record, id string) error {
	attempt, parked, err := w.parking(ctx, id)
	if err != nil {
		return err
	}
	l := &look{run: &run{lease: &lease{worker: w, id: id, attempt: attempt}, record: record, parking: parked}}
	if l.op, err = w.Operations.Get(ctx, id); err != nil || !l.op.Parked || l.op.Aborted {
		return err
	}
	l.late = !time.Now().Before(*l.op.Deadline)
	switch progress, err := l.observe(ctx); {
	case ctx.Err() != nil:
		return river.JobSnooze(0)
	case errors.Is(err, errNoRightToQueues):
		return l.abort(ctx, id, instance.Outcome{Cause: err.Error()})
	case err != nil:
		l.parking.Away = true
		// If the operation has finished by this, its job finds that out next.
		return cmp.Or(l.remember(ctx, l.op.Progress), l.awaitCluster(ctx, kube.Explain(err)), river.JobSnooze(0))
	default:
		return l.decide(ctx, progress)
	}
}

func (l *look) observe(ctx context.Context) (_ diagnose.Progress, err error) {
	if l.place, err = l.Access.Locate(ctx, l.record.Workspace, l.record.Cluster, access.TokenLifetime); err != nil {
		return diagnose.Progress{}, err
	}
	if l.running, err = l.Access.OpenRelease(ctx, l.place, l.record.Name); err != nil {
		return diagnose.Progress{}, err
	}
	switch p := &l.parking; {
	case p.Phase == release.Removing:
		return l.observeLeaving(ctx)
	case p.Phase == release.Waiting && p.Ready:
		return diagnose.Progress{Ready: true, Queued: p.Queued, Crowded: p.Crowded, Unfinished: p.Unfinished}, nil
	case p.Phase == release.Waiting && !p.Rejoined && l.op.Kind != instance.Install:
		if err := l.rejoinQueues(ctx); err != nil {
			return diagnose.Progress{}, err
		}
		p.Rejoined = true
	}
	return l.running.Progress(ctx, diagnose.Look{
		Goal: l.parking.Goal, Patience: &l.parking.Patience, Overdue: l.late, Autoscaled: l.autoscaled, Vacating: l.vacating, Lists: &l.lists,
	})
}

func (l *look) observeLeaving(ctx context.Context) (diagnose.Progress, error) {
	left, err := l.running.Remaining(ctx, l.parking.Leaving)
	if err != nil {
		return diagnose.Progress{}, err
	}
	if l.parking.Leaving = left; len(left) == 0 {
		return diagnose.Progress{Ready: true}, nil
	}
	return diagnose.Progress{Text: fmt.Sprintf("waiting for %s to go", left[0]), Again: diagnose.Backoff(time.Since(l.parking.Since))}, nil
}

func (l *look) decide(ctx context.Context, progress diagnose.Progress) error {
	switch {
	case progress.Ready:
		return l.goOn(ctx, progress)
	case (progress.Overtaken || progress.Hopeless) && l.namespaceIsGone(ctx):
		return cmp.Or(l.finishWithoutNamespace(ctx), river.JobSnooze(0))
	case progress.Overtaken:
		return nil // A worker reads in the records what has happened.
	}
	var err error
	if l.parking.Away {
		// The time was lost to the outage.
		l.parking.Away, l.late, err = false, false, l.extend(ctx, patience)
	}
	if err = cmp.Or(err, l.remember(ctx, progress.Text)); err != nil {
		return err
	}
	if !progress.Hopeless && !l.late {
		return l.snooze(progress.Again)
	}
	why := instance.Outcome{Cause: instance.Storable(progress.Text), Findings: progress.Findings}
	if !progress.Hopeless {
		why.Cause = l.overdue(why.Cause)
	}
	if l.parking.Phase == release.RunningHook && l.parking.MayFail {
		// An abort would keep the worker from doing what is left.
		l.parking.Failure = why.Cause
		return l.goOn(ctx, progress)
	}
	l.Inspector.Cite(ctx, l.record.Tenant(), l.running, l.op, why.Findings)
	// A replica that was frozen during its look must not abort what has gone on since.
	if err := l.update(ctx, `progress = $3`, instance.Storable(progress.Text)); err != nil {
		return err
	}
	return l.abort(ctx, l.id, why)
}

// goOn gives what follows a late wait some time of its own. That is a whole timeout for the hooks after a Job that has used it all.
func (l *look) goOn(ctx context.Context, progress diagnose.Progress) (err error) {
	p := &l.parking
	if p.Phase == release.Waiting {
		p.Reach(progress)
	}
	switch again := p.Extended != nil && p.Extended.Phase == p.Phase && p.Extended.Goal.Same(p.Goal); {
	case !l.late:
	case again && p.Extended.Attempt < l.attempt:
		// The worker has come back with the same wait.
		return l.abort(ctx, l.id, instance.Outcome{Cause: l.overdue(cmp.Or(l.op.Progress, string(p.Phase)))})
	case progress.Unfinished != "":
		p.Extended, err = &extension{p.Phase, p.Goal, l.attempt}, l.extend(ctx, max(l.op.Timeout, patience))
	default:
		p.Extended, err = &extension{p.Phase, p.Goal, l.attempt}, l.extend(ctx, patience)
	}
	return cmp.Or(err, l.remember(ctx, l.op.Progress))
}

// autoscaled is true if the watches cannot tell: a wrong wait costs less than a wrong failure.
func (l *look) autoscaled(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, l.Lease/3)
	defer cancel()
	state, err := l.Caches.State(ctx, l.record.Cluster)
	return err != nil || state.Autoscaled()
}

func (l *look) vacating(ctx context.Context) bool {
	watcher, err := l.Caches.Watcher(ctx, l.record.Cluster)
	return err != nil || watcher.Vacating()
}

// namespaceIsGone is quick: the cluster may hang, and the caller has yet to store what it has found.
func (r *run) namespaceIsGone(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, r.Lease/3)
	defer cancel()
	return r.Access.NamespaceIsGone(ctx, r.record.Cluster, r.record.Namespace)
}

// finishWithoutNamespace needs no worker: there is no revision left to mark, and nothing left to uninstall.
func (r *run) finishWithoutNamespace(ctx context.Context) error {
	if r.op.Kind == instance.Uninstall {
		return r.finish(ctx, release.Report{Outcome: release.Succeeded})
	}
	return r.finish(ctx, release.Report{Outcome: release.Failed, Revision: r.revision(), Cause: fmt.Sprintf("namespace %s was deleted", r.record.Namespace)})
}
