package described

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/workload"
)

// status is Kind.Status. An operator may call an object ready that lacks pods, so the pods must be ready as well.
func (d *Description) status(live metav1.Object, namespace workload.Live) workload.Status {
	object, pods := live.(*unstructured.Unstructured), namespace.Descendants(live)
	s := workload.Status{Wanted: d.wanted(object)}
	failure, failed := d.Failed.where(object)
	switch {
	case failed && d.isObserved(object):
		s.Pods, s.Failure, s.FailedAt = pods, messageOf(failure), timeOf(failure)
	case d.Succeeded.hold(object):
		s.Done, s.Completed, s.Ready, s.Updated, s.OldPods = true, true, s.Wanted, s.Wanted, pods
	case d.isSuspended(object):
		return workload.SuspendedWith(pods)
	default:
		s.Pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded })
		s.Ready, s.Updated = workload.ReadyPods(s.Pods), int32(len(s.Pods))
		s.Done = d.isObserved(object) && s.Ready >= s.Wanted && !slices.ContainsFunc(s.Pods, isStarting) && (len(d.Ready) == 0 || d.Ready.hold(object))
		s.Wanted = max(s.Wanted, s.Ready)
	}
	return s
}

func (d *Description) wanted(object *unstructured.Unstructured) int32 {
	wanted := 0
	for _, set := range d.podSets(object) {
		wanted += set.Count
	}
	return int32(min(wanted, math.MaxInt32))
}

func isStarting(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !podutil.IsPodTerminal(pod) && !podutil.IsPodReady(pod)
}

// isObserved is false while the status is still that of an earlier spec.
func (d *Description) isObserved(object *unstructured.Unstructured) bool {
	observed, _ := place{value: object.Object}.one(d.ObservedGeneration).number()
	return d.ObservedGeneration == "" || int64(observed) >= object.GetGeneration()
}

func messageOf(failure place) string {
	if failure.fields() == nil {
		return fmt.Sprintf("%s is %v", failure.path, failure.value)
	}
	message, _ := failure.fields()["message"].(string)
	return cmp.Or(message, "its operator says that it has failed")
}

// timeOf is now for a failure that is no condition.
func timeOf(failure place) time.Time {
	at, err := time.Parse(time.RFC3339, fmt.Sprint(failure.fields()["lastTransitionTime"]))
	if err != nil {
		return time.Now()
	}
	return at
}
