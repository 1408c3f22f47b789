package fix

import (
	"fmt"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	deploymentKind = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	daemonSetKind  = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
)

// fewerPods lowers the count of replicas to those that have room, and never to none.
func (at site) fewerPods() []remedy {
	if countPath(at.GetKind()) == nil || !at.fault.InStage("quota", "schedule") {
		return nil
	}
	pods := at.pods(at.state.Trial)
	fitting := pods
	for _, short := range at.fault.Shortfalls {
		if at.fault.InStage("quota") || short.Resource == "pods" {
			fitting = min(fitting, math.Floor(pods*granted(short)+epsilon))
		}
	}
	var remedies []remedy
	for _, count := range slices.Compact([]float64{fitting, at.placed(at.state.Trial), pods - 1, 1}) {
		remedies = append(remedies, at.runOnly(at.subject, count)...)
	}
	return remedies
}

func (at site) runOnly(o *subject, count float64) []remedy {
	e, path, pods := at.edit(), countPath(o.GetKind()), o.pods(at.state.Trial)
	if path == nil || count < 1 || count >= pods || !e.setAmount(o.field(path...), "", count) {
		return nil
	}
	return []remedy{{changes: e.changes, restated: e.restated, cost: fmt.Sprintf("%s runs %.0f of its %.0f pods", o, count, pods), sweeping: true}}
}

// fewerGPUs asks for the devices that are free, as long as that is at least one.
func (at site) fewerGPUs() []remedy {
	if !at.fault.InStage("quota", "schedule") {
		return nil
	}
	s := at.sizing(at.edit(), at.subject)
	for _, short := range at.fault.Shortfalls {
		if side, name, ok := computeKey(short.Resource); ok && isDevice(name) {
			s.shrink(side, name, s.total(side, name)*granted(short))
		}
	}
	if len(s.changes) > 0 {
		s.settle(true)
	}
	return s.remedy()
}

// stopOldPodsFirst takes the surge out of a rollout that has no room for it.
func (at site) stopOldPodsFirst() []remedy {
	strategy, ok := map[schema.GroupKind]string{deploymentKind: "strategy", daemonSetKind: "updateStrategy"}[at.kind()]
	if !ok || !at.fault.InStage("quota", "schedule") || !slices.ContainsFunc(at.state.Restarts, at.is) {
		return nil
	}
	cost := "the service is down until the new pod is ready"
	if at.pods(at.state.Trial) > 1 {
		cost = "one pod fewer serves during the rollout"
	}
	field := at.field("spec", strategy)
	rolling, recreate := at.edit(), at.edit()
	if rolling.set(field.Child("rollingUpdate", "maxSurge"), 0.0) {
		rolling.set(field.Child("rollingUpdate", "maxUnavailable"), 1.0)
	}
	if at.kind() == deploymentKind {
		recreate.set(field.Child("type"), "Recreate")
	}
	return []remedy{
		{changes: rolling.changes, action: "stop an old pod before each new one starts", cost: cost},
		{changes: recreate.changes, action: "stop the old pods before the new ones start", cost: "the service is down until the new pods are ready"},
	}
}
