package diagnose

import (
	"slices"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/report"
)

// QueueState is how a workload stands in its LocalQueue. Kueue admits some kinds pod by pod or group by group, so one may have several.
type QueueState struct {
	Workload report.Object `json:"workload"`
	Queue    string        `json:"queue" doc:"The LocalQueue"`
	State    string        `json:"state" enum:"admitted,waiting,inadmissible,deactivated"`
	Requests int           `json:"requests" doc:"How many of its Workloads are in this state. The fields below are of the first"`
	Position int           `json:"position,omitempty" doc:"Its place among those that wait for quota in the LocalQueue, from 1, by priority and then by age"`
	Waiting  int           `json:"waiting,omitempty" doc:"How many those are"`
}

func queueWord(request *kueue.Workload) string {
	switch {
	case !request.Active():
		return "deactivated"
	case !isHeld(request):
		return "admitted"
	case neverAdmitted(reasonHeld(request)):
		return "inadmissible"
	}
	return "waiting"
}

func (o *observation) queueStates(w *workload) (states []QueueState) {
	for _, request := range slices.SortedFunc(slices.Values(w.requests), kueue.CompareTurns) {
		state := QueueState{Workload: w.object, Queue: request.Spec.Queue, State: queueWord(request), Requests: 1}
		if i := slices.IndexFunc(states, func(s QueueState) bool { return s.Queue == state.Queue && s.State == state.State }); i >= 0 {
			states[i].Requests++
			continue
		}
		if line := o.lineOf(request); slices.Contains(line, request) {
			state.Position, state.Waiting = slices.Index(line, request)+1, len(line)
		}
		states = append(states, state)
	}
	return states
}

// lineOf lists what waits for quota in a request's LocalQueue. What other namespaces have in its ClusterQueue is not the tenant's to see.
func (o *observation) lineOf(request *kueue.Workload) (line []*kueue.Workload) {
	for _, other := range o.requests {
		beside := other.Namespace == request.Namespace && other.Spec.Queue == request.Spec.Queue
		if beside && other.DeletionTimestamp == nil && !other.Is("Finished") && !other.Is("QuotaReserved") && queueWord(other) == "waiting" {
			line = append(line, other)
		}
	}
	slices.SortFunc(line, kueue.CompareTurns)
	return line
}
