package rehearse

import (
	"context"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
)

// HasRoomBeside is true if the release gets what it got in its rehearsal even if all that others hold is yet to come.
// It is the quick test: if it is false, a rehearsal or InFlight.HasRoomFor may still find room.
func (result *Result) HasRoomBeside(totals held.Totals) bool {
	f := result.footprint
	if f == nil || totals.Empty() {
		return true
	}
	for _, use := range f.before.api.Quota(f.release.Namespace) {
		key := held.QuotaKey{Quota: use.Quota, Resource: use.Resource}
		if f.growth[key] > 0 && totals.Quota[key] > 0 && held.Integer(use.Resource, use.After)+totals.Quota[key]+f.growth[key] > held.Integer(use.Resource, use.Hard) {
			return false
		}
	}
	return len(f.newPods()) == 0 || f.before.nodes.HasRoomBeside(f.newPods(), totals.Nodes)
}

// HasRoomFor tells by arithmetic whether a release, as it was rehearsed on the same snapshot, fits beside the holds.
func (f *InFlight) HasRoomFor(ctx context.Context, result *Result) bool {
	own := result.footprint
	if own == nil {
		return true
	}
	for _, use := range f.world.api.Quota(f.namespace) {
		key := held.QuotaKey{Quota: use.Quota, Resource: use.Resource}
		if own.growth[key] > 0 && f.quota[key] > 0 && max(held.Integer(use.Resource, use.After), f.used[key])+own.growth[key] > held.Integer(use.Resource, use.Hard) {
			return false
		}
	}
	pods := own.newPods()
	return len(pods) == 0 || f.hasCardQuotaFor(pods, result) && f.displaced(ctx, pods) <= 0
}

// hasCardQuotaFor is for the keys that HAMi enforces, by the pods that have their cards.
func (f *InFlight) hasCardQuotaFor(pods []held.Pods, result *Result) bool {
	own := scheduler.CardsOf(pods)
	neighbours := scheduler.CardsOf(slices.DeleteFunc(slices.Clone(f.pods), func(p held.Pods) bool { return p.Namespace != f.namespace }))
	all := gpu.Total(f.world.nodes.PodsOf(f.namespace)...).Plus(neighbours).Plus(own)
	for _, use := range result.Quota {
		if own.Under(use.Resource) > 0 && all.Under(use.Resource) > use.Hard.Value() {
			return false
		}
	}
	return true
}

// displaced counts the held pods that lose their room to a release's own. Those that it may preempt do not count.
func (f *InFlight) displaced(ctx context.Context, own []held.Pods) (pods int) {
	lowest := slices.MinFunc(own, func(a, b held.Pods) int { return int(a.Priority) - int(b.Priority) }).Priority
	for _, group := range f.seat(ctx, own).Unseated {
		if group.Priority >= lowest {
			pods += group.Count
		}
	}
	if pods == 0 {
		return 0
	}
	for _, group := range f.likeliest(ctx).Unseated {
		sameVictims := preempts(group) && slices.ContainsFunc(own, func(p held.Pods) bool { return p.Node == group.Node })
		if group.Priority >= lowest && !sameVictims {
			pods -= group.Count
		}
	}
	return pods
}

// preempts is for held pods that find no room. If they outrank others, they are about to make some on their node.
func preempts(unseated held.Pods) bool { return unseated.Priority > 0 }

func (f *InFlight) newSeating(ctx context.Context, scoring scheduler.ScoringStrategy) *scheduler.Seating {
	return f.world.fork(ctx, f.namespace, scoring).nodes.Seat(f.namespace)
}

// likeliest has the held pods where they are expected to go.
func (f *InFlight) likeliest(ctx context.Context) *scheduler.Seating {
	if f.seated == nil {
		f.seated = f.seat(ctx, nil)
	}
	return f.seated
}

// seat puts the held pods on the nodes, after any of the release's own. They are packed only if more of them find room in that way.
func (f *InFlight) seat(ctx context.Context, own []held.Pods) *scheduler.Seating {
	best, _ := f.seatAround(ctx, own, scheduler.LeastAllocated)
	if len(best.Unseated) > 0 {
		if packed, _ := f.seatAround(ctx, own, scheduler.MostAllocated); unseated(packed) < unseated(best) {
			best = packed
		}
	}
	best.Force(slices.DeleteFunc(slices.Clone(best.Unseated), func(group held.Pods) bool { return !preempts(group) })...)
	return best
}

func (f *InFlight) seatAround(ctx context.Context, own []held.Pods, scoring scheduler.ScoringStrategy) (_ *scheduler.Seating, standIns []*corev1.Pod) {
	seating := f.newSeating(ctx, scoring)
	standIns = seating.Force(own...)
	seating.Add(f.pods)
	return seating, standIns
}

func unseated(seating *scheduler.Seating) (pods int) {
	for _, group := range seating.Unseated {
		pods += group.Count
	}
	return pods
}

// makingWay yields other seatings of the held pods that lose none of them, and leave room for a release's own.
func (f *InFlight) makingWay(ctx context.Context, own []held.Pods) iter.Seq[*scheduler.Seating] {
	return func(yield func(*scheduler.Seating) bool) {
		lost := unseated(f.likeliest(ctx))
		offer := func(seating *scheduler.Seating, standIns []*corev1.Pod) bool {
			for _, pod := range standIns {
				seating.Vacate(pod)
			}
			return unseated(seating) > lost || slices.ContainsFunc(seating.Unseated, preempts) || yield(seating)
		}
		if offer(f.seatAround(ctx, own, scheduler.LeastAllocated)) {
			packed := f.newSeating(ctx, scheduler.MostAllocated)
			offer(packed, slices.Concat(packed.Add(slices.Concat(own, f.pods))[:len(own)]...))
		}
	}
}
