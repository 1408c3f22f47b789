package snapshot

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// insufficient is the scheduler's word for a node that has too little of a resource free.
const insufficient = "Insufficient"

// nothingHelps is what it adds if no node would do even with its pods gone.
var nothingHelps = regexp.MustCompile(`available: \d+ Preemption is not helpful for scheduling\.`)

// IsCrowdedOut is true of a pod that no node takes because of what other pods hold.
func IsCrowdedOut(pod *corev1.Pod) bool {
	_, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
	return scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable &&
		strings.Contains(scheduled.Message, insufficient) && !nothingHelps.MatchString(scheduled.Message)
}
