package instance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

const (
	// maxCrashes ends an operation whose workers keep dying for no reason that Berth can name.
	maxCrashes = 20
	// patience is how long past its deadline an operation waits for a cluster that does not answer.
	patience = time.Minute
)

var verbs = map[Kind]release.Verb{
	Install: release.Deploy, Upgrade: release.Deploy, Rollback: release.Rollback,
	Uninstall: release.Uninstall, Stop: release.Stop, Resume: release.Resume,
}

// run is one attempt at an operation, in the server.
type run struct {
	*lease
	record record
	op     *operation
	place  home
	// progress is the worker's latest report.
	mu       sync.Mutex
	progress release.Report
}

// work makes one attempt. Whatever goes wrong here, the lease runs out and the sweep asks for another.
func (s *Instances) work(ctx context.Context, job operationJob) error {
	waiting, cancel := context.WithTimeout(ctx, s.Lease)
	defer cancel()
	leaveBinding, err := s.bindingSlots.enter(waiting, job.Workspace+"/"+job.lane())
	if err != nil {
		return nil
	}
	defer leaveBinding()
	leave, err := s.slots.enter(waiting, job.lane())
	if err != nil {
		return nil
	}
	defer leave()
	ctx, giveBack, err := s.takeMemory(ctx, job)
	if err != nil {
		return nil
	}
	defer giveBack()

	l, err := s.claim(ctx, job.Operation)
	if l == nil || err != nil {
		return err
	}
	s.metrics.workers.Inc()
	defer s.metrics.workers.Dec()
	if l.attempt > 1 {
		s.metrics.interruptions.Inc()
	}
	r := &run{lease: l}
	if r.op, err = s.operation(ctx, l.id); err != nil {
		return err
	}
	if r.record, err = scanRecord(s.DB.Row(ctx, selectRecords+` WHERE id = $1`, r.op.instance)); err != nil {
		return err
	}
	if err := r.carryOut(ctx); !errors.Is(err, errLeaseLost) {
		return err
	}
	return nil
}

func (r *run) carryOut(ctx context.Context) error {
	result, err := r.underLease(ctx)
	stopping := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.Lease)
	defer cancel()
	switch {
	case err != nil && stopping:
		return r.yield(ctx, "waiting for another replica, or for this one to restart")
	case err != nil:
		return r.survive(ctx, err)
	case result.Outcome != release.Interrupted:
		return r.finish(ctx, result)
	case time.Since(*r.op.deadline) > patience:
		return r.giveUp(ctx, fmt.Sprintf("cluster %s does not answer (%s)", r.record.Cluster, result.Cause))
	default:
		return r.yield(ctx, fmt.Sprintf("waiting for cluster %s: %s", r.record.Cluster, result.Cause))
	}
}

// underLease runs a worker while the lease is kept and the release is watched.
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
	if r.op.Kind == Stop && first.Abort == "" {
		if err := r.prepareStop(ctx, &request); err != nil {
			return release.Report{Outcome: release.Interrupted, Cause: kube.Explain(err)}, ctx.Err()
		}
	}
	helpers.Go(func() { r.monitor(ctx) })
	result, err := r.workers.Run(ctx, r.record.tenant(), request, orders, func(progress release.Report) { r.note(ctx, progress) })
	if result.Outcome == release.Failed {
		if err := r.undoStop(ctx, result); err != nil {
			return release.Report{Outcome: release.Interrupted, Cause: kube.Explain(err)}, ctx.Err()
		}
		result.Cause = r.explain(ctx, result)
	}
	return result, err
}

func (r *run) request(ctx context.Context, order release.Order) (request release.Request, err error) {
	// Whole minutes let a run of operations share one token.
	left := max(time.Until(*r.op.deadline), 0).Round(time.Minute)
	if r.place, err = r.locate(ctx, r.record, left+tokenLifetime); err != nil {
		return request, err
	}
	var in input
	if err := r.readColumn(ctx, r.id, "input", &in); err != nil {
		return request, err
	}
	request, err = r.place.request(r.record, r.op, order)
	request.Chart, request.Values, request.DeleteClaims, request.DeleteVolumes = in.Archive, in.Values, in.DeleteClaims, in.DeleteVolumes
	return request, err
}

func (p home) request(r record, op *operation, order release.Order) (release.Request, error) {
	kubeconfig, err := kube.Kubeconfig(p.Config, p.Cluster, p.Namespace)
	return release.Request{
		Verb: verbs[op.Kind], Operation: op.ID, Name: r.Name, Namespace: r.Namespace, Kubeconfig: kubeconfig, Descriptions: kinds.Descriptions(p.Kinds),
		Exists: r.Revision > 0, From: op.from, SkipHooks: op.skipHooks, Order: order,
	}, err
}

// survive deals with a worker that died. After a death by the chart's own doing, the next attempt only marks the revision failed.
func (r *run) survive(ctx context.Context, death error) error {
	if err := r.update(ctx, `crashes = crashes + 1`); err != nil {
		return err
	}
	r.Log.Warn("an operation's worker died", "operation", r.id, "error", death)
	if r.op.crashes >= 2*maxCrashes {
		return r.giveUp(ctx, death.Error())
	}
	if errors.Is(death, release.ErrOverLimit) || r.op.crashes >= maxCrashes {
		if err := r.abort(ctx, r.id, outcome{Cause: death.Error()}); err != nil {
			return err
		}
	}
	return r.yield(ctx, "starting again after an interruption")
}

// giveUp ends an operation whose revision could not be marked. The next request for the instance does that.
func (r *run) giveUp(ctx context.Context, why string) error {
	return r.finish(ctx, release.Report{
		Outcome: release.Failed, Revision: max(r.op.revision, r.seen().Revision),
		Cause: "Berth gave up, and part of the operation may have been applied: " + why,
	})
}

// abort asks whichever worker has the operation to give it up. The first reason stands.
func (s *Instances) abort(ctx context.Context, id string, why outcome) error {
	sealed, err := s.Keys.SealJSON(label(id, "outcome"), why)
	if err != nil {
		return err
	}
	_, err = s.DB.Exec(ctx, `UPDATE operations SET aborted = TRUE, outcome_sealed = $2, deadline = $3
		WHERE id = $1 AND finished_at IS NULL AND NOT aborted`, id, sealed, db.Now())
	return err
}

// storable bounds a text from Helm or the cluster, and removes what PostgreSQL would refuse.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(fmt.Sprintf("%.2000s", text), ""), "\x00", "")
}
