package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/report"
)

func (a *assessment) assessPod(w *workload, pod *corev1.Pod) {
	switch {
	case pod.DeletionTimestamp != nil, pod.Status.Phase == corev1.PodSucceeded:
	case pod.Status.Reason == "Evicted":
		a.add(evicted(w, pod))
	case pod.Status.Phase == corev1.PodFailed:
		a.assessFailedPod(w, pod)
	case pod.Spec.NodeName == "":
		a.assessPlacement(w, pod)
	default:
		a.assessContainers(w, pod)
	}
}

// overOwnLimit matches an eviction for a volume's size limit or a limit of ephemeral storage, which no request helps.
var overOwnLimit = regexp.MustCompile(`exceed(s|ed) (the|its) .*limit`)

func evicted(w *workload, pod *corev1.Pod) problem {
	p := problem{Finding: w.finding("run/evicted", report.Warning, fmt.Sprintf("a pod of %s was evicted from node %s", w.object, pod.Spec.NodeName))}
	p.Notes = []string{pod.Status.Message}
	p.Help = "request as much memory and ephemeral storage as the pod uses; a node short of either evicts first the pods that use more than they request"
	if overOwnLimit.MatchString(pod.Status.Message) {
		p.Help = "raise that limit, or make the pod write less"
	}
	return p
}

// assessFailedPod is for a pod that its controller replaces.
func (a *assessment) assessFailedPod(w *workload, pod *corev1.Pod) {
	if w.Done && w.awaited() {
		return
	}
	p := problem{Finding: w.finding("run/pod-failed", report.Warning, fmt.Sprintf("a pod of %s failed, and another is tried", w.object))}
	p.explainEnd(w, pod)
	a.add(p)
	a.doing("%s is trying again", w.object)
}

func (a *assessment) assessPlacement(w *workload, pod *corev1.Pod) {
	scheduled := podCondition(pod, corev1.PodScheduled)
	reasons, _, _ := strings.Cut(scheduled.Message, " preemption:")
	word, addsNode := a.autoscalersWord(pod)
	switch {
	case gatedByKueue(pod) && slices.ContainsFunc(w.requests, isHeld):
	case gatedByKueue(pod):
		a.doing("%s is waiting for Kueue", w.object)
	case len(pod.Spec.SchedulingGates) > 0:
		a.doing("%s is waiting for the scheduling gate %s", w.object, pod.Spec.SchedulingGates[0].Name)
	case a.waitsForClaim(pod), a.lacksDeviceClaim(w, pod):
	case scheduled.Reason != corev1.PodReasonUnschedulable:
		a.doing("%s is waiting for the scheduler", w.object)
	case pod.Status.NominatedNodeName != "", addsNode:
		a.doing("a node is being made ready for %s", w.object)
	case w.waitsForNode(pod):
		a.add(crowdedOut(w, reasons))
	default:
		p := problem{Finding: w.finding("run/unschedulable", report.Error, fmt.Sprintf("no node takes a pod of %s", w.object)), at: pod.CreationTimestamp.Time}
		p.Notes, p.Fields = []string{reasons}, shortResources(w, reasons)
		p.Help, p.CommandLine = "ask for less, or loosen where the pod may go", "`berth capacity` shows what is free"
		if aboutDevices.MatchString(reasons) {
			a.blameDevices(&p, w, pod)
		}
		if a.weighAutoscaler(&p, w, word); pod.Spec.SchedulerName != corev1.DefaultSchedulerName && pod.Spec.SchedulerName != gpu.SchedulerName {
			p.outlook = mayPass // Batch schedulers queue pods on purpose.
		}
		a.add(p)
	}
}

// shortResources are the fields that ask for what the scheduler calls insufficient.
func shortResources(w *workload, reasons string) []string {
	words := strings.FieldsFunc(reasons, func(r rune) bool { return r == ' ' || r == ',' })
	var fields []string
	for i := 1; i < len(words); i++ {
		if words[i-1] == "Insufficient" {
			fields = append(fields, w.resourceFields("requests", strings.TrimSuffix(words[i], "."))...)
		}
	}
	return slices.Compact(fields)
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}
