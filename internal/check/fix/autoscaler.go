package fix

import (
	"fmt"
	"math"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/snapshot"
)

// lowerAutoscalerBounds gives the chart's autoscaler bounds within which its target fits.
func (p proposer) lowerAutoscalerBounds() (remedies []remedy) {
	i := slices.IndexFunc(p.failure.Notes, func(n cause.Note) bool { return n.Topic == cause.AutoscalerRaises || n.Topic == cause.AutoscalerHolds })
	if i < 0 {
		return nil
	}
	note := p.failure.Notes[i]
	scaler, replicas := p.subjectOf(p.state, note.Object), note.Amount.AsApproximateFloat64()
	if scaler == nil {
		return nil
	}
	fitting := replicas - 1
	for _, short := range p.failure.Shortfalls {
		if short.Count > 0 || short.Resource == "pods" {
			fitting = min(fitting, math.Floor(replicas*availableShare(short)+epsilon))
		}
	}
	for _, fewer := range slices.Compact([]float64{max(fitting, 1), 1}) {
		remedies = append(remedies, p.boundAt(scaler, fewer, note.Topic == cause.AutoscalerHolds)...)
	}
	return remedies
}

// boundAt lowers the minimum. Where the target has more replicas by now, it lowers the chart's own count too, or else the maximum.
func (p proposer) boundAt(scaler *subject, replicas float64, hasMore bool) []remedy {
	minimum, maximum := scaler.field("spec", "minReplicas"), scaler.field("spec", "maxReplicas")
	if scaler.kind() == snapshot.ScaledObject {
		minimum, maximum = scaler.field("spec", "minReplicaCount"), scaler.field("spec", "maxReplicaCount")
	}
	for _, field := range p.failure.Elsewhere {
		if scaler.is(field.Object) {
			minimum = scaler.field(tree.ParseField(field.Path)...)
		}
	}
	e, cost := p.edit(), fmt.Sprintf("%s keeps a minimum of %.0f", scaler, replicas)
	if now, _ := parseAmount(scaler.get(minimum)); now > replicas && !e.setAmount(minimum, "", replicas) {
		return nil
	}
	switch count, stated := p.count(); {
	case stated && count > replicas && len(e.changes) > 0:
		e.setAmount(p.field(p.countPath()...), "", replicas)
	case !stated && hasMore && e.setAmount(maximum, "", replicas):
		cost = fmt.Sprintf("%s goes no higher than %.0f", scaler, replicas)
	}
	return []remedy{{changes: e.changes, restated: e.restated, cost: cost, supersedes: true}}
}
