package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	model "github.com/berth-sh/berth/internal/workload"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/names"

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

// The ends that controllers give their pods' names. Random ones have no vowels.
var (
	randomEnd  = regexp.MustCompile(`[b-df-hj-np-tv-xz24-9]{5}$`)
	ordinalEnd = regexp.MustCompile(`-\d+$`)
)

// couldName is true of the name of a pod that the workload has or had.
func (o *observation) couldName(w *workload, pod string) bool {
	switch {
	case w.is("Pod"):
		return pod == w.GetName()
	case w.is("StatefulSet"):
		return ordinalEnd.ReplaceAllString(pod, "") == w.GetName()
	}
	if !w.builtIn() {
		// An operator gives the pod that takes its place the same name, or the same start of one.
		return slices.ContainsFunc(w.allPods(), func(present *corev1.Pod) bool {
			return present.Name == pod || present.GenerateName != "" && present.GenerateName == randomEnd.ReplaceAllString(pod, "")
		})
	}
	var makers []string
	for _, made := range w.kind.Makes {
		for _, maker := range model.Owned[metav1.Object](model.Live{Objects: o.live}, made, &metav1.ObjectMeta{UID: w.uid}) {
			makers = append(makers, maker.GetName())
		}
	}
	if len(w.kind.Makes) == 0 {
		makers = []string{w.GetName()}
	}
	prefix := randomEnd.ReplaceAllString(pod, "")
	return slices.ContainsFunc(makers, func(maker string) bool {
		// An indexed Job puts the index before the end.
		indexed := (w.kind.Finishes || w.kind.Deferred) && ordinalEnd.ReplaceAllString(strings.TrimSuffix(prefix, "-"), "") == maker
		return indexed || prefix == fmt.Sprintf("%.*s", names.MaxGeneratedNameLength, maker+"-")
	})
}
