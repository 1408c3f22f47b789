package scheduler

import (
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/snapshot"
	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	corehelper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/apis/scheduling"
)

// KubeletRefusal says why the node that a pod occupies would not admit it, or is empty.
// A kubelet runs some of the scheduler's filters itself.
func (s *Scheduler) KubeletRefusal(pod *corev1.Pod) (string, error) {
	i, found := s.nodes.index(pod.Spec.NodeName)
	// A kubelet evicts others for a critical pod.
	if !found || helpers.PodPriority(pod) >= scheduling.SystemCriticalPriority {
		return "", nil
	}
	if held := s.nodes.remove(pod); held != nil {
		defer s.Occupy(held)
	}
	node := s.nodes.all[i]
	c, err := s.begin(Request{Pod: withoutForeignResources(pod, node.Node())})
	if err != nil {
		return "", err
	}
	for _, r := range []rule{bySelector, byPort, byResources} {
		if !slices.Contains(c.active, r) {
			continue
		}
		if status := c.apply(r, c.state, node); !status.IsSuccess() {
			return strings.TrimPrefix(status.Message(), "node(s) "), nil
		}
	}
	return "", nil
}

// withoutForeignResources drops the extended resources that a node does not know, which its kubelet ignores.
func withoutForeignResources(pod *corev1.Pod, node *corev1.Node) *corev1.Pod {
	pod = pod.DeepCopy()
	for _, c := range snapshot.Containers(&pod.Spec) {
		for name := range c.Resources.Requests {
			if _, has := node.Status.Allocatable[name]; !has && corehelper.IsExtendedResourceName(name) {
				delete(c.Resources.Requests, name)
			}
		}
	}
	return pod
}
