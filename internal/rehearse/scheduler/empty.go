package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	corehelper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// ExplainIfEmpty says why no node could hold a pod even with every other pod gone, or returns nil if one could.
// It asks only for a node's labels and size, which no scheduler and no queue can get round.
func (s *Scheduler) ExplainIfEmpty(pod *corev1.Pod, subject string) (*report.Finding, error) {
	empty, request := s.emptied(), Request{Pod: s.essentials(pod)}
	if fits, err := empty.FitsWithout(request, nil); fits || err != nil {
		return nil, err
	}
	f, err := empty.Explain(request, Shortage{Subject: subject, Missing: 1})
	if f.Code == "schedule/resources" && len(f.Shortfalls) > 0 {
		var names []string
		for _, short := range f.Shortfalls {
			names = append(names, short.Resource)
		}
		f.Message = fmt.Sprintf("no node has enough %s for a pod of %s", strings.Join(names, " and "), subject)
	}
	f.Notes = append(f.Notes, "the nodes were taken as empty, so this holds under any scheduler")
	return &f, err
}

// FitsOnceFree reports whether a pod gets a node, by every rule, once the pods that end are gone.
func (s *Scheduler) FitsOnceFree(request Request, ends func(*corev1.Pod) bool) (bool, error) {
	free := &Scheduler{ctx: s.ctx, nodes: newNodes(s.nodes.snapshot), handle: s.handle, plugins: s.plugins}
	for i, held := range s.nodes.all {
		info := framework.NewNodeInfo()
		info.SetNode(held.Node())
		for _, other := range held.GetPods() {
			if !ends(other.GetPod()) {
				info.AddPodInfo(other)
			}
		}
		free.nodes.all[i] = info
	}
	return free.FitsWithout(request, nil)
}

// emptied is a scheduler for the same nodes without their pods, taints, cordons and shared cards.
func (s *Scheduler) emptied() *Scheduler {
	if s.empty == nil {
		s.empty = &Scheduler{ctx: s.ctx, nodes: newNodes(s.nodes.snapshot), handle: s.handle, plugins: s.plugins}
		for i, held := range s.empty.nodes.all {
			node, info := held.Node(), framework.NewNodeInfo()
			info.SetNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}, Status: node.Status})
			s.empty.nodes.all[i] = info
		}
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
	offers := func(node fwk.NodeInfo) bool { return amount(node.GetAllocatable(), name) > 0 }
	return corehelper.IsExtendedResourceName(name) && !strings.HasSuffix(string(name), "/gpu") && !slices.ContainsFunc(s.nodes.all, offers)
}
