// Package scheduler places pods with Kubernetes' scheduling framework, on a copy-on-write view of
// a snapshot's nodes. Its filters are the real ones; its preference among nodes that fit is not.
package scheduler

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// feasibleNodesToFind is how many fitting nodes end a search.
const feasibleNodesToFind = 16

// Scheduler holds the nodes as one course of events has changed them. One goroutine uses it and all its forks.
type Scheduler struct {
	ctx        context.Context
	api        *apiserver.Server
	strategy   ScoringStrategy
	nodes      nodes
	frameworks *frameworks
	extensions []extension
	// next is where the next search begins.
	next int
	// empty is set by emptied, and bare on what that returns.
	empty *Scheduler
	bare  bool
	// inherited is a cache, which is replaced and never changed.
	inherited inherited
	// soundClaims are the claims and templates on which the allocator has failed for no node. It is replaced, and never changed.
	soundClaims sets.Set[cause.Ref]
}

// New returns the nodes of a snapshot, with their pods. Fork it to place more.
func New(snap *snapshot.Snapshot) *Scheduler {
	s := &Scheduler{nodes: newNodes(snap.Nodes()), frameworks: newFrameworks()}
	s.nodes.snapshot = snap
	return s
}

// Fork returns a scheduler that begins where s stands, and reads other objects through api.
// Neither sees the other's later changes.
func (s *Scheduler) Fork(ctx context.Context, api *apiserver.Server, strategy ScoringStrategy) *Scheduler {
	s.nodes.owned = nil
	// The plugins log to the context's logger, and the zero one discards.
	fork := &Scheduler{ctx: klog.NewContext(ctx, klog.Logger{}), api: api, strategy: strategy, nodes: s.nodes, frameworks: s.frameworks, next: s.next}
	for _, p := range plugins {
		if p.extension != nil {
			fork.extensions = append(fork.extensions, p.extension(cluster{fork, s.nodes}))
		}
	}
	return fork
}

// without is a scratch copy that lacks some pods, and is void once s changes. Extensions still count them against quotas.
func (s *Scheduler) without(pods ...*corev1.Pod) *Scheduler {
	scratch := *s
	scratch.nodes.owned = nil
	for _, pod := range pods {
		scratch.nodes.remove(pod)
	}
	return &scratch
}

// Request is an admitted pod that wants a node.
type Request struct {
	Pod *corev1.Pod
	// Claims are those that it mounts. One that is left out can be reached from any node.
	Claims []Claim
}

// Placement is where a pod went.
type Placement struct {
	// Pod is a copy of the pod with its node set.
	Pod *corev1.Pod
	// Volumes are the existing volumes that its unbound claims took, by claim name.
	Volumes map[string]*corev1.PersistentVolume
	// ResourceClaims are the pod's, allocated. Their devices are taken until the last of their pods leaves.
	ResourceClaims []*resourceapi.ResourceClaim
	// Allocated are those of them that got their devices for this pod, and not for an earlier one.
	Allocated []*resourceapi.ResourceClaim
	// ExtendedClaim is the one of them that the scheduler made for extended resources, if any. It is yet to be stored.
	ExtendedClaim *resourceapi.ResourceClaim
	// Victims are the pods of lower priority that were evicted for it.
	Victims []*corev1.Pod
	// Tight says that other pods left it hardly any choice.
	Tight bool
}

// Place binds a pod to a node, or returns nil if none fits.
func (s *Scheduler) Place(request Request) (*Placement, error) {
	c, err := s.begin(request, everyPlugin)
	if err != nil {
		return nil, err
	}
	fitting, crowded := c.search(feasibleNodesToFind)
	if len(fitting) > 0 {
		c.placement.Tight = len(crowded) > 0 && len(fitting) < feasibleNodesToFind
		return c.bind(c.prefer(fitting))
	}
	i, victims := c.preempt(crowded)
	if len(victims) == 0 {
		return nil, nil
	}
	for _, victim := range victims {
		s.Vacate(victim)
	}
	// Plugins reserve what they chose when they last filtered the node.
	if c, err = s.begin(request, everyPlugin); err != nil {
		return nil, err
	}
	if status := c.filter(c.state, s.nodes.all[i]); !status.IsSuccess() {
		return nil, status.AsError()
	}
	c.placement.Victims = victims
	return c.bind(i)
}

// FitsWithout reports whether a pod would fit if some others were gone.
func (s *Scheduler) FitsWithout(request Request, others []*corev1.Pod) (bool, error) {
	c, err := s.without(others...).begin(request, everyPlugin)
	if err != nil {
		return false, err
	}
	fitting, _ := c.search(1)
	return len(fitting) > 0, nil
}

// Occupy puts a pod on the node that it names, unfiltered, and reports whether that node exists.
func (s *Scheduler) Occupy(pod *corev1.Pod) bool {
	i, found := s.nodes.index(pod.Spec.NodeName)
	if found {
		s.nodes.add(pod, i, nil)
	}
	return found
}

// Vacate takes a pod off its node, if it is on one.
func (s *Scheduler) Vacate(pod *corev1.Pod) {
	for _, e := range s.extensions {
		e.Vacating(pod)
	}
	s.nodes.remove(pod)
}

// PodsOf returns a namespace's bound, unfinished pods.
func (s *Scheduler) PodsOf(namespace string) []*corev1.Pod {
	return s.nodes.podsOf(namespace)
}

// PodsOn returns the pods on a node.
func (s *Scheduler) PodsOn(node string) (pods []*corev1.Pod) {
	if i, found := s.nodes.index(node); found {
		for _, info := range s.nodes.all[i].GetPods() {
			pods = append(pods, info.GetPod())
		}
	}
	return pods
}

// Nodes returns the nodes by name. They are shared: do not change them.
func (s *Scheduler) Nodes() []*corev1.Node {
	all := make([]*corev1.Node, len(s.nodes.all))
	for i, info := range s.nodes.all {
		all[i] = info.Node()
	}
	return all
}

// AddNode adds an empty node. If it replaces one of the same name, it keeps that one's pods.
func (s *Scheduler) AddNode(node *corev1.Node) {
	i, found := s.nodes.index(node.Name)
	if s.empty = nil; found {
		s.nodes.writable(i).SetNode(node)
	} else {
		s.nodes.renumber(slices.Insert(slices.Clone(s.nodes.all), i, snapshot.NodeInfo(node)))
	}
}

// RemoveNode takes a node away, and returns the pods that were on it.
func (s *Scheduler) RemoveNode(name string) []*corev1.Pod {
	i, found := s.nodes.index(name)
	if !found {
		return nil
	}
	pods := s.PodsOn(name)
	for _, pod := range pods {
		s.Vacate(pod)
	}
	s.empty = nil
	s.nodes.renumber(slices.Delete(slices.Clone(s.nodes.all), i, i+1))
	return pods
}
