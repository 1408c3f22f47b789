package snapshot

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corehelper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
)

const (
	// vacatingIndex has the pods for which IsVacating holds, under its own name.
	vacatingIndex = "vacating"
	// overstay is how long after its grace period a pod still counts as about to end.
	overstay = time.Minute
)

func indexVacating(object any) ([]string, error) {
	if IsVacating(object.(*corev1.Pod)) {
		return []string{vacatingIndex}, nil
	}
	return nil, nil
}

// IsVacating is true of a pod that is being deleted, and still holds an extended resource of its node, such as a GPU.
func IsVacating(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && occupies(pod) && slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		for name := range c.Resources.Limits {
			if corehelper.IsExtendedResourceName(name) {
				return true
			}
		}
		return false
	})
}

// Vacating reports whether any pod of the cluster is about to free an extended resource. Kueue hands
// a pod's quota on as soon as it is told to end, so the next one may have to wait out its grace period.
func (w *Watcher) Vacating() bool {
	return slices.ContainsFunc(w.Pods().ByIndex(vacatingIndex, vacatingIndex), func(pod any) bool {
		return time.Since(pod.(*corev1.Pod).DeletionTimestamp.Time) < overstay
	})
}
