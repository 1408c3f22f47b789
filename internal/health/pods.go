package health

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// loopRestarts tells a loop from a program that stumbled on its way up.
const loopRestarts = 3

// containerFaults word the reasons for which a container waits in vain.
var containerFaults = map[string]string{
	"CrashLoopBackOff":           "has a container that keeps ending",
	"ErrImagePull":               "cannot pull an image",
	"ImagePullBackOff":           "cannot pull an image",
	"InvalidImageName":           "cannot pull an image",
	"ErrImageNeverPull":          "cannot pull an image",
	"CreateContainerConfigError": "has a container that cannot start",
	"CreateContainerError":       "has a container that cannot start",
	"RunContainerError":          "has a container that cannot start",
}

// troubledBy finds a pod that cannot run, or else the one that has been without a node for longest.
func (w workloadFacts) troubledBy(pods []*corev1.Pod) (_ workloadFacts, found bool) {
	var faults []string
	for _, pod := range active(pods) {
		if fault := faultOf(pod); fault != "" {
			faults = append(faults, fault)
		}
		if _, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled); isUnplaced(pod, scheduled) && (!found || scheduled.LastTransitionTime.Time.Before(w.since)) {
			w.pod, w.since, found = pod.UID, scheduled.LastTransitionTime.Time, true
		}
	}
	if len(faults) > 0 {
		return w.in(faulty, slices.Min(faults)), true
	}
	return w.in(unplaced, "has a pod that no node takes"), found
}

func faultOf(pod *corev1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch {
		case c.Ready:
		case c.State.Waiting != nil && containerFaults[c.State.Waiting.Reason] != "":
			return containerFaults[c.State.Waiting.Reason]
		case c.RestartCount >= loopRestarts:
			return containerFaults["CrashLoopBackOff"]
		}
	}
	return ""
}

// isUnplaced is false of a pod for which room is being made, and of one of a batch scheduler, which queues pods on purpose.
func isUnplaced(pod *corev1.Pod, scheduled *corev1.PodCondition) bool {
	return pod.Spec.NodeName == "" && scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable && pod.Status.NominatedNodeName == "" &&
		(pod.Spec.SchedulerName == corev1.DefaultSchedulerName || pod.Spec.SchedulerName == gpu.SchedulerName)
}

// active are those that have not finished and are not being deleted.
func active(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil || podutil.IsPodTerminal(pod) })
}

func hasFailed(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed }

// isMoving is true of a pod that is starting or ending.
func isMoving(pod *corev1.Pod) bool {
	gated := slices.ContainsFunc(pod.Spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return strings.HasPrefix(gate.Name, kueue.Group+"/") })
	return !gated && !podutil.IsPodTerminal(pod) && (pod.DeletionTimestamp != nil || !podutil.IsPodReady(pod))
}

// queueState sums up the unfinished requests that a workload has with Kueue.
type queueState struct {
	asked, held bool
	// inactive says that Kueue will not admit one again, and stopped that this is a stop's doing.
	inactive, stopped bool
}

func queueOf(objects []clustercache.Object) (q queueState) {
	for _, object := range objects {
		if request, is := object.Object.(*kueue.Workload); is && request.DeletionTimestamp == nil && !request.Is("Finished") {
			q.asked, q.held = true, q.held || !request.Is("Admitted") || request.Is("Evicted")
			q.inactive, q.stopped = q.inactive || !request.Active(), q.stopped || request.StoppedBy() != ""
		}
	}
	return q
}

func (f *facts) count(pod *corev1.Pod) {
	switch {
	case podutil.IsPodTerminal(pod):
	case pod.DeletionTimestamp != nil:
		f.leaving++
	case podutil.IsPodReady(pod):
		f.pods, f.ready = f.pods+1, f.ready+1
	default:
		f.pods++
	}
}
