package fix

import (
	"fmt"
	"math"
	"slices"
)

// fewerPods lowers the count of replicas to those that have room, and never to none.
func (at site) fewerPods() []remedy {
	if countPath(at.ref.Kind) == nil || !at.inStage("quota", "schedule") {
		return nil
	}
	pods := at.pods(at.state.Report)
	fitting := pods
	for _, short := range at.fault.Shortfalls {
		if at.inStage("quota") || short.Resource == "pods" {
			fitting = min(fitting, math.Floor(pods*granted(short)+epsilon))
		}
	}
	var remedies []remedy
	for _, count := range slices.Compact([]float64{fitting, at.placed(at.state.Report), pods - 1, 1}) {
		remedies = append(remedies, at.runOnly(at.subject, count)...)
	}
	return remedies
}

func (at site) runOnly(o *subject, count float64) []remedy {
	e, path, pods := at.edit(), countPath(o.ref.Kind), o.pods(at.state.Report)
	if path == nil || count < 1 || count >= pods || !e.setAmount(o.field(path...), "", count) {
		return nil
	}
	return []remedy{{changes: e.changes, restated: e.restated, cost: fmt.Sprintf("%s runs %.0f of its %.0f pods", o.ref, count, pods), sweeping: true}}
}

// fewerGPUs asks for the devices that are free, as long as that is at least one.
func (at site) fewerGPUs() []remedy {
	if !at.inStage("quota", "schedule") {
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
	strategy, ok := map[string]string{"Deployment": "strategy", "DaemonSet": "updateStrategy"}[at.ref.Kind]
	if !ok || !at.inStage("quota", "schedule") || !at.rollsOut() {
		return nil
	}
	cost := "the service is down until the new pod is ready"
	if at.pods(at.state.Report) > 1 {
		cost = "one pod fewer serves during the rollout"
	}
	field := at.field("spec", strategy)
	rolling, recreate := at.edit(), at.edit()
	if rolling.set(field.Child("rollingUpdate", "maxSurge"), 0.0) {
		rolling.set(field.Child("rollingUpdate", "maxUnavailable"), 1.0)
	}
	if at.ref.Kind == "Deployment" {
		recreate.set(field.Child("type"), "Recreate")
	}
	return []remedy{
		{changes: rolling.changes, action: "stop an old pod before each new one starts", cost: cost},
		{changes: recreate.changes, action: "stop the old pods before the new ones start", cost: "the service is down until the new pods are ready"},
	}
}

func (at site) rollsOut() bool {
	diff := at.state.Report.Diff
	return diff != nil && slices.Contains(diff.Restarts, at.ref)
}
