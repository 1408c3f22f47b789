package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	model "github.com/berth-sh/berth/internal/workload"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/report"
)

// assessPreemption says that the scheduler took a pod's room for another. The pod is soon gone, so the evidence is an
// event, which a cluster keeps for an hour. The finding names no pod, since that may be another team's.
func (a *assessment) assessPreemption(w *workload) {
	i := slices.IndexFunc(a.events, func(event *corev1.Event) bool { return a.isPreemptionOf(w, event) })
	if i < 0 {
		return
	}
	event := a.events[i]
	p := problem{Finding: w.finding("run/preempted", report.Warning, fmt.Sprintf("a pod of %s was preempted by a pod of higher priority", w.object))}
	p.Notes = []string{fmt.Sprintf("the scheduler evicted pod %s at %s", event.InvolvedObject.Name, lastSeen(event).UTC().Format("2006-01-02 15:04 MST"))}
	if _, node, found := strings.Cut(event.Message, " on node "); found {
		p.Notes[0] += ", to make room on node " + node
	}
	p.Help = "wait until a node has room again, or ask an admin for a higher priority class"
	a.add(p)
	for i, other := range a.problems {
		if other.Code == "run/unschedulable" && *other.Object == w.object {
			a.problems[i].Message = fmt.Sprintf("a pod of %s was preempted, and no node takes its replacement", w.object)
		}
	}
}

func (o *observation) isPreemptionOf(w *workload, event *corev1.Event) bool {
	about := event.InvolvedObject
	return event.Reason == "Preempted" && about.Kind == "Pod" && about.Namespace == w.namespace &&
		!lastSeen(event).Before(o.Info.FirstDeployed.Truncate(time.Second)) && o.couldName(w, about.Name)
}

// couldName is true of the name of a pod that the workload has or had.
func (o *observation) couldName(w *workload, pod string) bool {
	if !w.builtIn() {
		// An operator gives the pod that takes its place the same name, or the same start of one.
		return slices.ContainsFunc(w.allPods(), func(present *corev1.Pod) bool {
			return present.Name == pod || model.SameGeneratedName(present.GenerateName, pod)
		})
	}
	for _, made := range w.kind.Makes {
		for _, maker := range model.Owned[metav1.Object](model.Live{Objects: o.live}, made, &metav1.ObjectMeta{UID: w.uid}) {
			if model.NamesPod(made.Kind, maker.GetName(), pod) {
				return true
			}
		}
	}
	return model.NamesPod(w.GetKind(), w.GetName(), pod)
}
