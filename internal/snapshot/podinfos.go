package snapshot

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// podInfos adds up the requests of a controller's replicas once. Doing it for each pod of a large
// cluster makes garbage so fast that the heap grows to three times what it holds.
type podInfos map[replica]*framework.PodInfo

// replica is all that a PodInfo is worked out from. Its addresses are equal where compact has shared the contents.
type replica struct {
	namespace        string
	containers, init *corev1.Container
	affinity         *corev1.Affinity
	resources        *corev1.ResourceRequirements
}

func (known podInfos) nodeInfo(node *corev1.Node, pods []*corev1.Pod) *framework.NodeInfo {
	info := NodeInfo(node)
	for _, pod := range pods {
		info.AddPodInfo(known.of(pod))
	}
	return info
}

func (known podInfos) of(pod *corev1.Pod) *framework.PodInfo {
	key := replica{pod.Namespace, firstOf(pod.Spec.Containers), firstOf(pod.Spec.InitContainers), pod.Spec.Affinity, pod.Spec.Resources}
	if sibling := known[key]; sibling != nil && reflect.DeepEqual(sibling.Pod.Spec.Overhead, pod.Spec.Overhead) {
		own := *sibling
		own.Pod = pod
		return &own
	}
	// The scheduler, too, ignores an affinity term that it cannot parse.
	known[key], _ = framework.NewPodInfo(pod)
	return known[key]
}

func firstOf(containers []corev1.Container) *corev1.Container {
	if len(containers) == 0 {
		return nil
	}
	return &containers[0]
}
