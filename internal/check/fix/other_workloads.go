package fix

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// shrinkOtherWorkloads takes what the failing workload lacks from another of the release's, which got there first.
func (p proposer) shrinkOtherWorkloads() []remedy {
	if !isShortage(p.failure) || len(p.failure.Shortfalls) == 0 {
		return nil
	}
	short := p.failure.Shortfalls[0]
	holds := func(o *subject) float64 { return p.perPod(o, short) * o.placed(p.state.Trial) }
	others := slices.DeleteFunc(p.subjects(p.state), func(o *subject) bool { return o.same(p.subject) || holds(o) == 0 })
	slices.SortStableFunc(others, func(a, b *subject) int { return cmp.Compare(holds(b), holds(a)) })
	var remedies []remedy
	for _, o := range others[:min(len(others), 2)] {
		fewer := o.pods(p.state.Trial) - math.Ceil(excess(short)/p.perPod(o, short)-epsilon)
		remedies = slices.Concat(remedies, p.shrinkNeighbour(o, short), p.scaleTo(o, o.countFor(fewer)))
	}
	return remedies
}

// perPod is what one of the workload's pods takes of the resource that is short.
func (p proposer) perPod(o *subject, short cause.Shortfall) float64 {
	if short.Resource == corev1.ResourcePods || short.Resource == "count/pods" {
		return 1
	}
	side, name, _ := splitQuotaKey(short.Resource)
	return p.sizing(p.edit(), o).total(side, name)
}

// shrinkNeighbour is for a workload with pods on the node that came closest.
func (p proposer) shrinkNeighbour(o *subject, short cause.Shortfall) []remedy {
	side, name, ok := splitQuotaKey(short.Resource)
	i := slices.IndexFunc(p.state.Placements, func(placed cause.Placement) bool {
		return o.is(placed.Workload) && short.Holder.Kind == snapshot.Node && short.Holder.Name == placed.Node
	})
	if !ok || isDevice(name) || i < 0 {
		return nil
	}
	s := p.sizing(p.edit(), o)
	s.shrink(side, name, s.total(side, name)-excess(short)/float64(p.state.Placements[i].Pods))
	return s.remedy()
}
