package running

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/volume"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// Stopping is a stop whose changes have been made, and whose pods may still be leaving.
type Stopping struct {
	survey
	// Refusals has an error for each object that could not be stopped.
	Refusals error
	// off are the objects that will be left without pods, and ending the pods that were seen to be theirs.
	off, ending sets.Set[types.UID]
}

// Stop switches the release's workloads and autoscalers off, and deletes what holds accelerators and has no switch.
// The caller has protected the claims, and has deactivated the Workloads of the jobs that Kueue admits whole.
func (r *Release) Stop(ctx context.Context) (*Stopping, error) {
	found, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	s := &Stopping{survey: found, off: sets.New[types.UID](), ending: sets.New[types.UID]()}
	r.handOver(ctx, s.own)
	for _, scaler := range s.otherScalers(s.own...) {
		s.note(ctx, scaler, r.pauseOther(ctx, scaler, 0))
	}
	for _, object := range s.own {
		off, err := s.stopObject(ctx, object)
		if s.note(ctx, object, err); off && err == nil {
			s.off.Insert(object.GetUID())
		}
	}
	for _, o := range s.occupants {
		if s.off.Has(o.top) {
			s.ending.Insert(o.UID)
		}
	}
	return s, nil
}

// note passes over an object that the workspace may no longer change. Remains names it.
func (s *Stopping) note(ctx context.Context, object *unstructured.Unstructured, err error) {
	if err != nil && !s.revoked(ctx, object, err) {
		s.Refusals = errors.Join(s.Refusals, refused("stop", object, err))
	}
}

// stopObject reports whether the object will be left without pods.
func (s *Stopping) stopObject(ctx context.Context, object *unstructured.Unstructured) (bool, error) {
	if kindOf(object) != stop.ResourceClaim {
		return s.switchOff(ctx, object, false)
	}
	// ResourceClaims come last, when it is known which pods stay.
	stays := func(o occupant) bool { return !s.off.Has(o.top) && !o.leaving && o.claims(object.GetName()) }
	if isHook(object) || slices.ContainsFunc(s.occupants, stays) {
		return false, nil
	}
	return s.remove(ctx, object)
}

// switchOff reports whether the workload will be left without pods. A suspended CronJob lets the Jobs that it has started run on.
func (s survey) switchOff(ctx context.Context, object *unstructured.Unstructured, failed bool) (bool, error) {
	kind, settings := s.Kinds.Of(object), stop.Settings(s.Kinds, object)
	deletable := kind != nil && kind.IgnoresStop != nil
	switch queued := s.requests[object.GetUID()] != nil; {
	case isSpent(s.Kinds, object):
		return false, nil
	case kindOf(object) == workload.PodKind, isHook(object) && queued, deletable && kind.IgnoresStop(object):
		return s.remove(ctx, object)
	case queued || len(settings) == 0:
		return s.dequeued(object), nil
	}
	err := s.change(ctx, object, always(func(object *unstructured.Unstructured) {
		stop.Switch(object, settings, failed)
		if !failed {
			s.assumeCount(object, settings)
		}
	}))
	// The cluster drops a setting that its version of an operator lacks.
	holds := stop.Holds(object, settings)
	if err == nil && !holds && deletable {
		return s.remove(ctx, object)
	}
	return holds && kind != nil && !kind.Deferred, err
}

// assumeCount lets a resume or an upgrade start a workload that someone had scaled to zero. KEDA does that by itself.
func (s survey) assumeCount(object *unstructured.Unstructured, settings []workload.Setting) {
	manifest := s.stated.like(object)
	byKEDA := slices.ContainsFunc(s.all, func(scaler *unstructured.Unstructured) bool {
		return kindOf(scaler) == stop.ScaledObject && stop.Scales(scaler, object)
	})
	if manifest != nil && !byKEDA {
		stop.Assume(object, manifest, slices.DeleteFunc(slices.Clone(settings), func(setting workload.Setting) bool { return setting.Path != "spec.replicas" }))
	}
}

// remove spares an object that asks to be kept.
func (s survey) remove(ctx context.Context, object *unstructured.Unstructured) (bool, error) {
	if volume.KeptByHelm(object) {
		return false, nil
	}
	return true, s.delete(ctx, object)
}

// State is what a live release shows of stops.
type State struct {
	// Runs says that it has a pod, or a workload that may make one.
	Runs bool
	// Stopped says that something of it is still as a stop left it.
	Stopped bool
}

// State changes nothing.
func (r *Release) State(ctx context.Context) (State, error) {
	s, err := r.survey(ctx)
	if err != nil {
		return State{}, err
	}
	state := State{Runs: slices.ContainsFunc(s.occupants, func(o occupant) bool { return o.own && !o.leaving })}
	for _, object := range s.own {
		kind, record := r.Kinds.Of(object), stop.Of(object)
		idle := kind == nil || isSpent(r.Kinds, object) || s.dequeued(object) || object.GetDeletionTimestamp() != nil
		state.Runs = state.Runs || !idle && (s.requests[object.GetUID()] != nil || !stop.Holds(object, kind.Stop))
		state.Stopped = state.Stopped || !isHook(object) && (record.Stopped() && len(record.InForce(object)) > 0 || s.dequeued(object) && s.requests[object.GetUID()].StoppedBy() == r.Name)
	}
	state.Stopped = state.Stopped || slices.ContainsFunc(s.all, func(object *unstructured.Unstructured) bool {
		return object.GetAnnotations()[stop.Annotation] == r.Name
	})
	return state, nil
}
