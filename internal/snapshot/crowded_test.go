package snapshot

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAPodIsCrowdedOutOnlyIfOthersEndingCouldHelp(t *testing.T) {
	const short = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu. preemption: "
	for message, want := range map[string]bool{
		short + "0/3 nodes are available: 1 Preemption is not helpful for scheduling, 2 No preemption victims found for incoming pod.": true,
		short + "0/3 nodes are available: 1 No preemption victims found for incoming pod, 2 Preemption is not helpful for scheduling.": true,
		short + "not eligible due to preemptionPolicy=Never.":                                                                          true,
		short + "0/3 nodes are available: 3 Preemption is not helpful for scheduling.":                                                 false,
		"0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules.":                                                     false,
	} {
		whole, watched := &corev1.Pod{}, &corev1.Pod{}
		whole.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message}}
		if keepReadiness(whole, watched); IsCrowdedOut(whole) != want || IsCrowdedOut(watched) != want {
			t.Errorf("%s: got %v, and %v from the watch", message, IsCrowdedOut(whole), IsCrowdedOut(watched))
		}
	}
}
