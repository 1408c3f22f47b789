package running

import (
	"context"
	"errors"
	"slices"
	"time"

	helm "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// settleTime is how long a withdrawal follows the controllers, which need a moment to act on it and on the last apply.
const settleTime = 4 * time.Second

// Failure is an operation that has failed.
type Failure struct {
	// Revision is the one that it made, or nil for a resume.
	Revision *helm.Release
	// Began is when it began.
	Began time.Time
	// WasStopped says that nothing was meant to run before it.
	WasStopped bool
}

// withdrawal is one Withdraw.
type withdrawal struct {
	survey
	Failure
	// applied is false if only hooks have been made.
	applied bool
	// tried are the failed revision's objects. earlier are those of the last revision that ran, if ran is set, and else of the one before.
	tried, earlier objects
	ran            bool
	// previous are those of the revision before, whether it ran or not.
	previous objects

	done     map[string]string
	refusals map[string]error
	queued   sets.Set[types.UID]
	// unobserved names the workloads whose controllers have yet to act on the last change.
	unobserved []string
}

// Withdraw leaves a release with no pod that waits for a node, and with no workload that would make one as soon as its quota
// or its queue allows. Pods that have a node stay wherever the kind allows it: they serve, or their logs tell why they do not.
// The caller has protected the claims.
func (r *Release) Withdraw(ctx context.Context, failure Failure) (Withdrawn, error) {
	w := &withdrawal{Failure: failure, applied: true, done: map[string]string{}, refusals: map[string]error{}, queued: sets.New[types.UID]()}
	if failure.Revision != nil {
		w.applied, w.tried = helmhistory.Applied(failure.Revision), parse(failure.Revision.Manifest)
		w.readEarlier(r.Revisions)
	}
	for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		var err error
		if w.survey, err = r.survey(ctx); err != nil {
			return Withdrawn{}, err
		}
		r.handOver(ctx, w.own)
		if settled := w.pass(ctx); settled || time.Since(start) > settleTime {
			return Withdrawn{Text: w.text(), Queued: w.queued.UnsortedList()}, nil
		}
	}
}

// pass reports whether it found nothing to change or to wait for.
func (w *withdrawal) pass(ctx context.Context) (settled bool) {
	settled, w.unobserved = true, nil
	for _, object := range w.own {
		kind, name := w.Kinds.Of(object), nameOf(object)
		if kind == nil || !w.applied && !isHook(object) || w.untouched(object) || w.refusals[name] != nil || w.queued.Has(object.GetUID()) || object.GetDeletionTimestamp() != nil {
			continue
		}
		version := object.GetResourceVersion()
		switch {
		case !observed(object):
			w.unobserved = append(w.unobserved, name)
		case w.Revision != nil && stop.Of(object).Undone:
			w.refusals[name] = w.deleteStalePods(ctx, object)
		case w.lacksPods(kind, object):
			w.refusals[name] = refused("withdraw", object, w.withdraw(ctx, kind, object))
		}
		w.describe(object)
		settled = settled && version == object.GetResourceVersion()
	}
	return settled && len(w.unobserved)+len(w.waiting()) == 0
}

// withdraw makes the least change that leaves a workload asking for no more pods than it has.
func (w *withdrawal) withdraw(ctx context.Context, kind *workload.Kind, object *unstructured.Unstructured) error {
	pods := w.podsOf(object)
	if w.isQueuedWhole(object) && !isHook(object) && (kind.IgnoresStop == nil || !kind.IgnoresStop(object)) {
		if !w.serves(pods) {
			w.queued.Insert(object.GetUID())
			w.done[nameOf(object)] = "taken out of its queue"
		}
		return nil
	}
	if undone, err := w.undo(ctx, kind, object); undone || err != nil {
		return err
	}
	count, lowers := w.placedCount(kind, object)
	if !lowers && w.serves(pods) {
		return nil
	}
	if err := w.holdScalers(ctx, object, count); err != nil {
		return err
	}
	if count > 0 {
		return w.switchTo(ctx, object, countSettings(kind, object, count))
	}
	if kind.Deferred {
		return errors.Join(w.switchTo(ctx, object, kind.Stop), w.deleteWaitingJobs(ctx, object))
	}
	off, err := w.switchOff(ctx, object, w.Revision != nil)
	if off && err == nil && len(stop.Of(object).Fields) == 0 {
		w.done[nameOf(object)] = "deleted"
	}
	return err
}

// switchTo marks the changes after a resume as a stop's, so that the next resume takes them all back.
func (w *withdrawal) switchTo(ctx context.Context, object *unstructured.Unstructured, settings []workload.Setting) error {
	return w.change(ctx, object, always(func(object *unstructured.Unstructured) { stop.Switch(object, settings, w.Revision != nil) }))
}

// holdScalers comes before the change of the target, which the autoscaler may then make by itself.
func (w *withdrawal) holdScalers(ctx context.Context, target *unstructured.Unstructured, count int) (err error) {
	others := w.otherScalers(target)
	for _, scaler := range slices.Concat(others, w.own) {
		version := scaler.GetResourceVersion()
		if slices.Contains(others, scaler) {
			err = errors.Join(err, w.pauseOther(ctx, scaler, count))
		} else if stop.Scales(scaler, target) {
			err = errors.Join(err, w.switchTo(ctx, scaler, stop.ScalerSettings(scaler, count)))
		}
		if version != scaler.GetResourceVersion() {
			w.done[nameOf(scaler)] = "held at " + report.Count(count, "pod")
		}
	}
	return err
}
