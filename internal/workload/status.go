package workload

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// Status is how far a live workload has got, in one shape for every kind.
type Status struct {
	Wanted, Ready, Updated int32
	Done                   bool
	// Suspended says that its spec has switched it off, which a queue may have done. It is Done too.
	Suspended bool
	// Completed says that it has run to its end, and succeeded. It is Done too.
	Completed bool
	// Running says that a workload that has yet to finish has all the pods that it runs at once, and that they are ready.
	Running bool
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
	// Owners holds those, and whatever else owns them.
	Owners Owners
}

// StatusOf makes a StatusFunc of a function for the object's type.
func StatusOf[T metav1.Object](status func(T, Live) Status) StatusFunc {
	return func(object metav1.Object, live Live) Status { return status(object.(T), live) }
}

// CustomStatus makes a StatusFunc of a function for the fields of a custom resource that it reads.
func CustomStatus[T any](status func(*T, Live) Status) StatusFunc {
	return func(object metav1.Object, live Live) Status {
		fields := new(T)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.(*unstructured.Unstructured).Object, fields); err != nil {
			return Status{Pods: live.Descendants(object), Failure: "Berth cannot read it: " + err.Error(), FailedAt: time.Now()}
		}
		return status(fields, live)
	}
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

// Descendants are the pods that have an owner anywhere in their chain of owners.
func (l Live) Descendants(owner metav1.Object) (pods []*corev1.Pod) {
	for _, pod := range l.Objects[PodKind] {
		if l.Owners.Descends(pod, owner.GetUID()) {
			pods = append(pods, pod.(*corev1.Pod))
		}
	}
	return pods
}

// ReadyPods counts those that are ready, and not on their way out.
func ReadyPods(pods []*corev1.Pod) (ready int32) {
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && podutil.IsPodReady(pod) {
			ready++
		}
	}
	return ready
}

// SuspendedWith is the status of a workload that is switched off, and whose last pods may still be leaving.
func SuspendedWith(pods []*corev1.Pod) Status {
	return Status{Done: true, Suspended: true, OldPods: pods}
}
