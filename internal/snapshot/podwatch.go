package snapshot

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/lru"

	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	nodeIndex = "node"
	// OwnerIndex has objects under the UID of each of their owners.
	OwnerIndex = "owner"
	// ReleaseIndex has objects under NAMESPACE/RELEASE, if they name a release themselves.
	ReleaseIndex = "release"
)

// OwnerIndexers are OwnerIndex and ReleaseIndex.
func OwnerIndexers() cache.Indexers {
	return cache.Indexers{
		OwnerIndex: func(object any) (owners []string, _ error) {
			for _, ref := range object.(metav1.Object).GetOwnerReferences() {
				owners = append(owners, string(ref.UID))
			}
			return owners, nil
		},
		ReleaseIndex: func(object any) ([]string, error) {
			if release := workload.NamedRelease(object.(metav1.Object)); release != "" {
				return []string{object.(metav1.Object).GetNamespace() + "/" + release}, nil
			}
			return nil, nil
		},
	}
}

func newPodInformer(core typedcore.CoreV1Interface) *informer.Informer {
	indexers, compactor := OwnerIndexers(), podCompactor{siblings: lru.New(20_000)}
	indexers[cache.NamespaceIndex] = cache.MetaNamespaceIndexFunc
	indexers[vacatingIndex] = indexVacating
	indexers[nodeIndex] = func(object any) ([]string, error) {
		if pod := object.(*corev1.Pod); occupies(pod) {
			return []string{pod.Spec.NodeName}, nil
		}
		return nil, nil
	}
	return informer.New(core.Pods(""), informer.Options{
		Example: &corev1.Pod{}, Indexers: indexers,
		Trim: func(pod runtime.Object) metav1.Object { return compactor.compact(pod.(*corev1.Pod)) },
	})
}

// podCompactor holds one pod per controller, whose contents its replicas share.
type podCompactor struct{ siblings *lru.Cache }

// compact keeps what placement and health read of a pod, and lets it share what it has in common with its controller's other pods.
func (c podCompactor) compact(whole *corev1.Pod) *corev1.Pod {
	pod := trimPod(whole)
	keepReadiness(whole, pod)
	if podutil.IsPodTerminal(pod) {
		pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName}
		return pod
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return pod
	}
	if held, ok := c.siblings.Get(owner.UID); ok {
		sibling := held.(*corev1.Pod)
		share(&pod.Labels, sibling.Labels)
		share(&pod.OwnerReferences, sibling.OwnerReferences)
		share(&pod.Spec.Containers, sibling.Spec.Containers)
		share(&pod.Spec.InitContainers, sibling.Spec.InitContainers)
		share(&pod.Spec.Affinity, sibling.Spec.Affinity)
		share(&pod.Spec.Tolerations, sibling.Spec.Tolerations)
	}
	c.siblings.Add(owner.UID, pod)
	return pod
}

func share[T any](own *T, other T) {
	if reflect.DeepEqual(*own, other) {
		*own = other
	}
}

// readyConditions are shared by all pods that are ready, which most are.
var readyConditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}

// IsResizing is true of a pod that may hold other amounts than its spec asks for. A watched pod does not tell which.
func IsResizing(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodResizePending || c.Type == corev1.PodResizeInProgress
	})
}

// keepReadiness keeps whose a pod is, whether it is ready, and what holds it up. Of the cluster's messages, it keeps the one word that IsCrowdedOut needs.
func keepReadiness(whole, pod *corev1.Pod) {
	if release := workload.AppliedBy(whole); release != "" {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, workload.ReleaseAnnotation, release)
	}
	if podutil.IsPodReady(whole) {
		pod.Status.Conditions = readyConditions
	}
	if IsResizing(whole) {
		pod.Status.Conditions = append(slices.Clone(pod.Status.Conditions), corev1.PodCondition{Type: corev1.PodResizePending})
	}
	if podutil.IsPodReady(whole) {
		return
	}
	for _, c := range whole.Status.Conditions {
		if c.Status == corev1.ConditionFalse && (c.Type == corev1.PodScheduled || c.Type == corev1.PodReady) {
			kept := corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
			if c.Type == corev1.PodScheduled && IsCrowdedOut(whole) {
				kept.Message = insufficient
			}
			pod.Status.Conditions = append(pod.Status.Conditions, kept)
		}
	}
	if podutil.IsPodTerminal(whole) {
		return
	}
	pod.Spec.SchedulingGates, pod.Status.NominatedNodeName = whole.Spec.SchedulingGates, whole.Status.NominatedNodeName
	pod.Status.StartTime = whole.Status.StartTime
	for _, c := range slices.Concat(whole.Status.InitContainerStatuses, whole.Status.ContainerStatuses) {
		if c.Ready {
			continue
		}
		kept := corev1.ContainerStatus{Name: c.Name, RestartCount: c.RestartCount}
		if c.State.Waiting != nil {
			kept.State.Waiting = &corev1.ContainerStateWaiting{Reason: c.State.Waiting.Reason}
		}
		if end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); end != nil {
			kept.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{StartedAt: end.StartedAt, FinishedAt: end.FinishedAt}
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, kept)
	}
}
