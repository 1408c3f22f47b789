package scheduler

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corehelper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// ExplainIfEmpty says why no node could hold a pod even with every other pod gone, or returns nil if one could.
// It asks only for a node's labels, size and devices, which no scheduler and no queue can get round.
func (s *Scheduler) ExplainIfEmpty(pod *corev1.Pod) (*cause.Cause, error) {
	empty, request := s.emptied(), Request{Pod: s.essentials(pod)}
	if fits, err := empty.FitsWithout(request, nil); fits || err != nil {
		return nil, err
	}
	c, err := empty.Explain(request, Shortage{Missing: 1})
	if err != nil {
		return nil, err
	}
	rule := c.Rule.(cause.Unschedulable)
	rule.IfEmpty = true
	c.Rule = rule
	return &c, nil
}

// emptied is a scheduler for the same nodes without their pods, taints, cordons and extensions.
func (s *Scheduler) emptied() *Scheduler {
	if s.empty == nil {
		var bare []*framework.NodeInfo
		for _, node := range s.Nodes() {
			bare = append(bare, snapshot.NodeInfo(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}, Status: node.Status}))
		}
		s.empty = &Scheduler{ctx: s.ctx, api: s.api, nodes: newNodes(bare), frameworks: s.frameworks, bare: true}
	}
	return s.empty
}

// essentials is a pod with only its size and its choice of nodes.
func (s *Scheduler) essentials(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.TopologySpreadConstraints, pod.Spec.Volumes = nil, nil
	if affinity := pod.Spec.Affinity; affinity != nil {
		affinity.PodAffinity, affinity.PodAntiAffinity = nil, nil
	}
	for _, c := range snapshot.Containers(&pod.Spec) {
		maps.DeleteFunc(c.Resources.Requests, s.schedulersOwn)
	}
	return pod
}

// schedulersOwn is true of a resource that no node offers and that a scheduler may count by itself, such as GPU memory.
// A whole GPU always comes from a node.
func (s *Scheduler) schedulersOwn(name corev1.ResourceName, _ resource.Quantity) bool {
	offers := func(node *framework.NodeInfo) bool { return amount(node.GetAllocatable(), name) > 0 }
	return corehelper.IsExtendedResourceName(name) && !strings.HasSuffix(string(name), "/gpu") && !slices.ContainsFunc(s.nodes.all, offers)
}
