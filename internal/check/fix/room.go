package fix

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// makeRoom takes what the failing workload lacks from another of the release's, which got there first.
func (at site) makeRoom() []remedy {
	if !contended(at.fault) || len(at.fault.Shortfalls) == 0 {
		return nil
	}
	short := at.fault.Shortfalls[0]
	holds := func(o *subject) float64 { return at.perPod(o, short) * o.placed(at.state.Trial) }
	others := slices.DeleteFunc(at.subjects(at.state), func(o *subject) bool { return o.index == at.index || holds(o) == 0 })
	slices.SortStableFunc(others, func(a, b *subject) int { return cmp.Compare(holds(b), holds(a)) })
	var remedies []remedy
	for _, o := range others[:min(len(others), 2)] {
		fewer := o.pods(at.state.Trial) - math.Ceil(excess(short)/at.perPod(o, short)-epsilon)
		remedies = slices.Concat(remedies, at.shrinkNeighbour(o, short), at.runOnly(o, fewer))
	}
	return remedies
}

// perPod is what one of the workload's pods takes of the resource that is short.
func (at site) perPod(o *subject, short cause.Shortfall) float64 {
	if short.Resource == corev1.ResourcePods || short.Resource == "count/pods" {
		return 1
	}
	side, name, _ := computeKey(short.Resource)
	return at.sizing(at.edit(), o).total(side, name)
}

// shrinkNeighbour is for a workload with pods on the node that came closest.
func (at site) shrinkNeighbour(o *subject, short cause.Shortfall) []remedy {
	side, name, ok := computeKey(short.Resource)
	i := slices.IndexFunc(at.state.Placements, func(p cause.Placement) bool {
		return o.is(p.Workload) && short.Holder.Kind == snapshot.Node && short.Holder.Name == p.Node
	})
	if !ok || isDevice(name) || i < 0 {
		return nil
	}
	s := at.sizing(at.edit(), o)
	s.shrink(side, name, s.total(side, name)-excess(short)/float64(at.state.Placements[i].Pods))
	return s.remedy()
}
