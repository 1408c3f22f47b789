package rehearse

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/snapshot"
)

// InFlight is a world with the holds of operations that have been accepted. Its snapshot may show them in part or in whole, and
// only the rest of each counts. They leave nothing but amounts, so no chart can probe for another's objects.
type InFlight struct {
	world     World
	namespace string
	// quota is what they have yet to take of the namespace's quotas, and used the use of those with that.
	quota, used held.Quota
	pods        []held.Pods
	// seated is made when it is first needed.
	seated *scheduler.Seating
}

// WithInFlight is for a release in a namespace, in a world to which nothing has been applied.
func (w World) WithInFlight(namespace string, holds []held.Hold) *InFlight {
	f := &InFlight{world: w, namespace: namespace, quota: held.Quota{}}
	found := w.attribution(namespace, holds...).withDevices(slices.ContainsFunc(holds, scheduler.HoldsDevices))
	shown, suits := found.pods(), w.nodes.Suitability()
	var used []held.QuotaShown
	if slices.ContainsFunc(holds, func(hold held.Hold) bool {
		return hold.Namespace == namespace && len(hold.Quota)+len(hold.PassingQuota) > 0
	}) {
		used, f.used = found.quota()
	}
	for i, hold := range holds {
		pods, earlyEnded := hold.Remaining(shown[i], suits)
		if f.pods = append(f.pods, pods...); used != nil && hold.Namespace == namespace {
			held.Add(f.quota, hold.RemainingQuota(used[i], earlyEnded), 1)
		}
	}
	held.Add(f.used, f.quota, 1)
	return f
}

// Remaining is the pods that the holds have yet to place, and the use of the namespace's quotas with all that they have yet to take.
func (f *InFlight) Remaining() ([]held.Pods, held.Quota) { return f.pods, f.used }

// Apply rehearses a release beside the holds. A snapshot of the same moment that knows more kinds takes the place of the world's.
func (f *InFlight) Apply(ctx context.Context, snap *snapshot.Snapshot, r Release) (*Result, error) {
	_, result, err := f.holding(f.likeliest(ctx)).WithSnapshot(snap).Apply(ctx, r)
	if err != nil || !slices.ContainsFunc(result.Causes, lacksRoom) {
		return result, err
	}
	f.noteQuota(result.Causes)
	if len(f.pods) == 0 || !slices.ContainsFunc(result.Causes, lacksNodes) {
		return result, nil
	}
	_, alone, err := f.holding(nil).WithSnapshot(snap).Apply(ctx, r)
	if err != nil {
		return nil, err
	}
	return result, f.blameHeldPods(ctx, snap, r, result, alone)
}

func lacksRoom(c cause.Cause) bool { return c.InStage("quota") || lacksNodes(c) }

// lacksNodes includes HAMi's quota, which its scheduler enforces.
func lacksNodes(c cause.Cause) bool {
	_, unschedulable := c.Rule.(cause.Unschedulable)
	return c.Effect == cause.Blocks && (unschedulable || c.InStage("schedule"))
}

func (f *InFlight) noteQuota(causes []cause.Cause) {
	for i, c := range causes {
		for _, short := range c.Shortfalls {
			amount := f.quota[held.QuotaKey{Quota: short.Holder.Name, Resource: short.Resource}]
			if amount > 0 && short.Holder.Kind == snapshot.ResourceQuota {
				causes[i] = causes[i].With(cause.Note{Topic: cause.QuotaHeldInFlight, Detail: string(short.Resource), Amount: held.Quantity(short.Resource, amount)})
			}
		}
	}
}

// blameHeldPods marks the shortages that the release would not have alone. If the scheduler could also put the
// held pods where they leave it room, those are not certain, and the release is to hold what it gets then.
func (f *InFlight) blameHeldPods(ctx context.Context, snap *snapshot.Snapshot, r Release, result, alone *Result) error {
	certain := cause.Failures(alone.Causes)
	var blamed []int
	for i, c := range result.Causes {
		if lacksNodes(c) && !among(certain, c) && (c.Fails() || !among(alone.Causes, c)) {
			result.Causes[i] = c.With(cause.Note{Topic: cause.NodesHeldInFlight})
			if result.Causes[i].Transient = true; c.Fails() {
				blamed = append(blamed, i)
			}
		}
	}
	if len(blamed) == 0 {
		return nil
	}
	for nodes := range f.makingWay(ctx, alone.footprint.newPods()) {
		_, other, err := f.holding(nodes).WithSnapshot(snap).Apply(ctx, r)
		if err != nil {
			return err
		}
		if len(without(cause.Failures(other.Causes), certain)) == 0 {
			for _, i := range blamed {
				result.Causes[i] = raced(result.Causes[i])
			}
			result.footprint = other.footprint
			return nil
		}
	}
	return nil
}

// holding is the world with the held quota, and with nodes in place of its own, if there are any.
func (f *InFlight) holding(nodes *scheduler.Seating) World {
	w := f.world
	w.api, w.origin, w.unheld = w.api.WithQuotaUsed(f.namespace, f.used), nil, &f.world
	if nodes != nil {
		w.nodes = nodes.Scheduler
	}
	return w
}

func (w World) withoutHolds() World {
	if w.unheld == nil {
		return w
	}
	return w.unheld.WithSnapshot(w.snapshot)
}
