package operation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/release"
)

// patience is how long past its deadline an operation waits for a cluster that does not answer.
const patience = time.Minute

// Verbs are what a worker does for each kind of operation.
var Verbs = map[instance.Kind]release.Verb{
	instance.Install: release.Deploy, instance.Upgrade: release.Deploy, instance.Rollback: release.Rollback,
	instance.Uninstall: release.Uninstall, instance.Stop: release.Stop, instance.Resume: release.Resume,
}

// run is one attempt at an operation, in the server.
type run struct {
	*lease
	record instance.Record
	op     *instance.OperationRecord
	place  access.Place
	// crashes counts the earlier attempts that died.
	crashes int
	// parking is what the last attempt that parked has left. interrupted says that some attempt has ended otherwise since.
	parking     parking
	interrupted bool
	// progress is the worker's latest report.
	mu       sync.Mutex
	progress release.Report
}

func (r *run) carryOut(ctx context.Context) error {
	result, err := r.underLease(ctx)
	stopping := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.Lease)
	defer cancel()
	switch {
	case err != nil && stopping:
		return r.yield(ctx, "waiting for another replica, or for this one to restart", river.JobSnooze(0))
	case err != nil:
		return r.survive(ctx, err)
	case result.Outcome == release.Parked:
		return r.park(ctx, *result.Wait)
	case result.Outcome != release.Interrupted:
		return r.finish(ctx, result)
	default:
		return r.awaitCluster(ctx, result.Cause)
	}
}

// awaitCluster follows an attempt or a look that the cluster has not answered.
func (r *run) awaitCluster(ctx context.Context, why string) error {
	switch begun := r.revision() > 0 || r.parking.Phase != "" || frees(r.op.Kind); {
	case begun && r.namespaceIsGone(ctx):
		return r.finishWithoutNamespace(ctx)
	case time.Since(*r.op.Deadline) > patience:
		return r.giveUp(ctx, fmt.Sprintf("cluster %s does not answer (%s)", r.record.Cluster, why))
	}
	return r.yield(ctx, fmt.Sprintf("waiting for cluster %s: %s", r.record.Cluster, why), river.JobSnooze(min(time.Duration(r.attempt)*time.Second, retryTime)))
}

// underLease runs a worker while the lease is kept and the time is watched.
func (r *run) underLease(ctx context.Context) (release.Report, error) {
	first, err := r.renew(ctx)
	if err != nil {
		return release.Report{}, err
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	orders := make(chan release.Order, 1)
	helpers.Go(func() { cancel(r.keep(ctx, orders)) })

	request, err := r.request(ctx, first)
	if errors.Is(err, fault.Unavailable) || errors.Is(err, fault.Busy) || ctx.Err() != nil {
		return release.Report{Outcome: release.Interrupted, Cause: fmt.Sprint(err)}, ctx.Err()
	}
	if err != nil {
		r.Log.Error("could not prepare an operation", "operation", r.id, "error", err)
		return release.Report{}, errors.New("the server could not prepare it; its log has the cause, under operation " + r.id)
	}
	queues := &switching{run: r}
	if err := queues.before(ctx, &request); err != nil {
		return release.Report{Outcome: release.Interrupted, Cause: kube.Explain(err)}, ctx.Err()
	}
	helpers.Go(func() { r.limit(ctx) })
	result, err := r.Releases.Run(ctx, r.record.Tenant(), request, orders, func(progress release.Report) { r.note(ctx, progress) })
	if result.Outcome == release.Failed {
		result.Cause = r.explain(ctx, result)
	}
	if err := queues.after(ctx, &result); err != nil {
		return release.Report{Outcome: release.Interrupted, Cause: kube.Explain(err)}, ctx.Err()
	}
	return result, err
}

func (r *run) request(ctx context.Context, order release.Order) (request release.Request, err error) {
	// Whole minutes let a run of operations share one token.
	left := max(time.Until(*r.op.Deadline), 0).Round(time.Minute)
	if r.place, err = r.Access.Locate(ctx, r.record.Workspace, r.record.Cluster, left+access.TokenLifetime); err != nil {
		return request, err
	}
	var in instance.Input
	if err := r.Operations.Read(ctx, r.id, "input", &in); err != nil {
		return request, err
	}
	request, err = r.place.Request(Verbs[r.op.Kind], r.record.Name, order)
	request.Operation, request.Exists, request.From, request.SkipHooks = r.id, r.record.Revision > 0, r.op.From, r.op.SkipHooks
	request.Revision, request.Wait, request.Stopped = r.op.Revision, r.parking.Wait, r.record.ResumeTo > 0
	request.Checked = r.record.Revision
	request.Chart, request.Values, request.DeleteClaims, request.DeleteVolumes = in.Archive, in.Values, in.DeleteClaims, in.DeleteVolumes
	return request, err
}

// survive deals with a worker that died. After a death by the chart's own doing, the next attempt only marks the revision failed.
func (r *run) survive(ctx context.Context, death error) error {
	r.Log.Warn("an operation's worker died", "operation", r.id, "error", death)
	if r.crashes >= 2*maxCrashes {
		return r.giveUp(ctx, death.Error())
	}
	if errors.Is(death, release.ErrOverLimit) || r.crashes >= maxCrashes {
		if err := r.abort(ctx, r.id, instance.Outcome{Cause: death.Error()}); err != nil {
			return err
		}
	}
	return r.yield(ctx, "starting again after an interruption", death)
}

// giveUp ends an operation whose revision could not be marked. That is done once its cluster answers.
func (r *run) giveUp(ctx context.Context, why string) error {
	return r.finish(ctx, release.Report{
		Outcome: release.Failed, Revision: r.revision(),
		Cause: "Berth gave up, and part of the operation may have been applied: " + why,
	})
}
