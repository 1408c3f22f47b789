package health

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/snapshot"
)

const (
	// loopRestarts tells a loop from a program that stumbled on its way up. After a run of goodRun, the kubelet too forgets earlier ends.
	loopRestarts = 3
	goodRun      = 10 * time.Minute
	// loadTime is how long a pod may take to become ready on its node: an operation's default timeout.
	loadTime = 30 * time.Minute
	// lapseTime is how long a pod that was ready may be not, and how long one may outstay its grace period.
	lapseTime = time.Minute
	// firstReport is how soon after a pod's start the kubelet says that it is not ready yet.
	firstReport = 10 * time.Second
)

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
		case c.RestartCount >= loopRestarts && endedEarly(pod, c.LastTerminationState.Terminated):
			return containerFaults["CrashLoopBackOff"]
		}
	}
	return ""
}

// endedEarly is true of a short run that ended while the pod has been not ready. The count of restarts alone may be weeks old.
func endedEarly(pod *corev1.Pod, end *corev1.ContainerStateTerminated) bool {
	return end != nil && end.FinishedAt.Sub(end.StartedAt.Time) < goodRun && !end.FinishedAt.Time.Before(unreadySince(pod).Add(-firstReport))
}

// unreadySince is zero for a pod that is ready, or that no kubelet has reported on.
func unreadySince(pod *corev1.Pod) time.Time {
	if condition := podutil.GetPodReadyCondition(pod.Status); condition != nil && condition.Status == corev1.ConditionFalse {
		return condition.LastTransitionTime.Time
	}
	return time.Time{}
}

// awaiting gives a workload that is starting the patience that ends first among its pods'. A Job's
// pod may work without being ready, as in an init container, so it is overdue only while nothing runs in it.
func (w workloadFacts) awaiting(pods []*corev1.Pod) workloadFacts {
	creating := func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.State.Waiting.Reason == "ContainerCreating"
	}
	for _, pod := range pods {
		since, patience := unreadySince(pod), loadTime
		switch {
		case podutil.IsPodTerminal(pod):
			continue
		case pod.DeletionTimestamp != nil:
			since, patience = pod.DeletionTimestamp.Time, lapseTime
		case since.IsZero(), w.finishes && !slices.ContainsFunc(pod.Status.ContainerStatuses, creating):
			continue
		case pod.Status.StartTime != nil && pod.Status.Phase == corev1.PodRunning && since.Sub(pod.Status.StartTime.Time) > firstReport:
			patience = lapseTime
		}
		if w.since.IsZero() || since.Add(patience).Before(w.since.Add(w.patience)) {
			w.since, w.patience = since, patience
		}
	}
	return w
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
	return !isGated(pod) && !podutil.IsPodTerminal(pod) && (pod.DeletionTimestamp != nil || !podutil.IsPodReady(pod))
}

func isGated(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return strings.HasPrefix(gate.Name, kueue.Group+"/") })
}

// queueState sums up the unfinished requests that a workload has with Kueue.
type queueState struct {
	asked, held bool
	// inactive says that Kueue will not admit one again, and stopped that this is a stop's doing.
	inactive, stopped bool
	// hasCards says that Berth's cohort has given one accelerators.
	hasCards bool
}

// crowdsOut is true if all that keeps some pods from a node is what others hold, although they have their cards from the cohort.
func (q queueState) crowdsOut(pods []*corev1.Pod) bool {
	return q.hasCards && every(active(pods), func(pod *corev1.Pod) bool {
		_, scheduled := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
		return faultOf(pod) == "" && (!isUnplaced(pod, scheduled) || snapshot.IsCrowdedOut(pod))
	})
}

func queueOf(objects []clustercache.Object) (q queueState) {
	for _, object := range objects {
		if request, is := object.Object.(*kueue.Workload); is && request.DeletionTimestamp == nil && !request.Is("Finished") {
			q.asked, q.held, q.hasCards = true, q.held || isHeld(request), q.hasCards || request.HoldsCohortCards()
			q.inactive, q.stopped = q.inactive || !request.Active(), q.stopped || request.StoppedBy() != ""
		}
	}
	return q
}

func (f *facts) count(pod *corev1.Pod) {
	switch {
	case podutil.IsPodTerminal(pod):
	case pod.DeletionTimestamp != nil:
		if f.leaving++; pod.DeletionTimestamp.After(f.leftBy) {
			f.leftBy = pod.DeletionTimestamp.Time
		}
	case podutil.IsPodReady(pod):
		f.pods, f.ready = f.pods+1, f.ready+1
	default:
		f.pods++
	}
}
