package diagnose

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// passingRefusal matches what the cluster autoscaler and Karpenter say of nodes that they cannot get for now.
// The autoscaler tries a node group again after five minutes, and Karpenter an instance type after three.
var passingRefusal = regexp.MustCompile(`in backoff|not ready for scale-up|offering`)

// autoscalersWord is the latest event in which an autoscaler says that it adds a node for a pod, or that it does not.
func (o *observation) autoscalersWord(pod *corev1.Pod) (event *corev1.Event, adds bool) {
	for _, event := range o.eventsOf[pod.UID] {
		fromKarpenter := strings.Contains(event.Source.Component+event.ReportingController, "karpenter") || strings.HasPrefix(event.Message, "Failed to schedule pod,")
		switch {
		case event.Reason == "TriggeredScaleUp", event.Reason == "Nominated":
			return event, true
		case event.Reason == "NotTriggerScaleUp", event.Reason == "FailedScheduling" && fromKarpenter:
			return event, false
		}
	}
	return nil, false
}

// weighAutoscaler sets the outlook of a pod that no node takes, by whether one may come. refusalEvent may be nil.
func (a *assessment) weighAutoscaler(p *problem, w *workload, refusalEvent *corev1.Event) {
	if refusalEvent != nil {
		p.Notes = append(p.Notes, "the autoscaler says: "+refusalEvent.Message)
	}
	switch {
	case w.is("DaemonSet"), refusalEvent != nil && !passingRefusal.MatchString(refusalEvent.Message):
		p.outlook = needsNode
	case refusalEvent != nil || a.addsNodes:
		p.outlook, p.Message = mayPass, fmt.Sprintf("%s yet, but the autoscaler may add a node", p.Message)
		a.doing("%s is waiting for a node", w.object)
	default:
		// A managed cluster's autoscaler may show itself only by what it does.
		p.outlook = needsAutoscaler
	}
}
