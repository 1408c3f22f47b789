package fix

import (
	"fmt"
	"math"
	"slices"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/workload/apps"
)

// fewerPods lowers the count of replicas to those that have room, and never to none.
func (p proposer) fewerPods() []remedy {
	if p.countPath() == nil || !p.failure.InStage("quota", "schedule") {
		return nil
	}
	pods := p.pods(p.state.Trial)
	fitting := pods
	for _, short := range p.failure.Shortfalls {
		if p.failure.InStage("quota") || short.Resource == "pods" {
			fitting = min(fitting, math.Floor(pods*availableShare(short)+epsilon))
		}
	}
	var remedies []remedy
	for _, count := range slices.Compact([]float64{fitting, p.placed(p.state.Trial), pods - 1, 1}) {
		remedies = append(remedies, p.scaleTo(p.subject, count)...)
	}
	return remedies
}

func (p proposer) scaleTo(o *subject, count float64) []remedy {
	e, path, pods := p.edit(), o.countPath(), o.pods(p.state.Trial)
	if path == nil || count < 1 || count >= pods || !e.setAmount(o.field(path...), "", count) {
		return nil
	}
	return []remedy{{changes: e.changes, restated: e.restated, cost: fmt.Sprintf("%s runs %.0f of its %.0f pods", o, count, pods), supersedes: true}}
}

// fewerGPUs asks for the devices that are free, as long as that is at least one.
func (p proposer) fewerGPUs() []remedy {
	if !p.failure.InStage("quota", "schedule") {
		return nil
	}
	return p.shrinkToAvailable(isDevice)
}

// stopOldPodsFirst takes the surge out of a rollout that has no room for it.
func (p proposer) stopOldPodsFirst() []remedy {
	set, _ := p.podSet()
	if set.StrategyPath == "" || !p.failure.InStage("quota", "schedule") || !slices.ContainsFunc(p.state.Restarts, p.is) {
		return nil
	}
	cost := "the service is down until the new pod is ready"
	if p.pods(p.state.Trial) > 1 {
		cost = "one pod fewer serves during the rollout"
	}
	field := p.field(tree.ParseField(set.StrategyPath)...)
	rolling, recreate := p.edit(), p.edit()
	if rolling.set(field.Child("rollingUpdate", "maxSurge"), 0.0) {
		rolling.set(field.Child("rollingUpdate", "maxUnavailable"), 1.0)
	}
	if p.kind() == apps.Deployment.GroupKind() {
		recreate.set(field.Child("type"), "Recreate")
	}
	return []remedy{
		{changes: rolling.changes, action: "stop an old pod before each new one starts", cost: cost},
		{changes: recreate.changes, action: "stop the old pods before the new ones start", cost: "the service is down until the new pods are ready"},
	}
}
