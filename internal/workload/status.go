package workload

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Status is how far a live workload has got, in one shape for every kind.
type Status struct {
	Wanted, Ready, Updated int32
	Done                   bool
	// Pods are to be judged. OldPods are on their way out.
	Pods, OldPods []*corev1.Pod
	// Creator is the object that makes its pods, if that is not the workload itself.
	Creator types.UID
	// Refusal is why its controller could not create a pod, where the status tells.
	Refusal string
	// Failure is why it has failed for good.
	Failure  string
	FailedAt time.Time
}

// StatusFunc takes a live object: of its Go type if the kind is Kubernetes' own, and else unstructured.
type StatusFunc func(object metav1.Object, live Live) Status

// Live is the namespace of a live object.
type Live struct {
	// Hook says that the object is a hook of Helm's.
	Hook bool
	// Objects holds the pods, and the objects of the kinds that the object's kind makes.
	Objects map[schema.GroupKind][]metav1.Object
}

// StatusOf makes a StatusFunc of a function for the object's type.
func StatusOf[T metav1.Object](status func(T, Live) Status) StatusFunc {
	return func(object metav1.Object, live Live) Status { return status(object.(T), live) }
}

// Owned returns the objects of a kind that an owner controls.
func Owned[T metav1.Object](live Live, kind schema.GroupKind, owner metav1.Object) (owned []T) {
	for _, object := range live.Objects[kind] {
		if metav1.IsControlledBy(object, owner) {
			owned = append(owned, object.(T))
		}
	}
	return owned
}

// Pods are those that an owner controls.
func (l Live) Pods(owner metav1.Object) []*corev1.Pod { return Owned[*corev1.Pod](l, PodKind, owner) }
