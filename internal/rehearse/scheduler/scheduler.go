// Package scheduler places pods with Kubernetes' own filter plugins, on a copy-on-write view of
// a snapshot's nodes. Its filters are the real ones; its preference among nodes that fit is not.
package scheduler

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-sh/berth/internal/snapshot"
)

// enough is how many fitting nodes end a search.
const enough = 16

// Scheduler holds the nodes as one rehearsal has changed them. It is not safe for concurrent use.
type Scheduler struct {
	ctx     context.Context
	nodes   *nodes
	handle  *handle
	plugins *plugins
	taste   Taste
	// next is where the next search begins.
	next int
	// empty is set by emptied.
	empty *Scheduler
}

// New returns a scheduler for one rehearsal.
func New(ctx context.Context, snap *snapshot.Snapshot, taste Taste) (*Scheduler, error) {
	h := &handle{informers: informers.NewSharedInformerFactory(nil, 0)}
	plugins, err := newPlugins(ctx, h)
	return &Scheduler{ctx: ctx, nodes: newNodes(snap), handle: h, plugins: plugins, taste: taste}, err
}

// Request is an admitted pod that wants a node, with all the claims that it mounts.
type Request struct {
	Pod    *corev1.Pod
	Claims []Claim
	// CardQuota is what is left of the quota that HAMi enforces, by key.
	CardQuota map[corev1.ResourceName]int64
}

// Placement is where a pod went.
type Placement struct {
	// Pod is a copy of the pod with its node set.
	Pod *corev1.Pod
	// Volumes are the existing volumes that its unbound claims took, by claim name.
	Volumes map[string]*corev1.PersistentVolume
	// Victims are the pods of lower priority that were evicted for it.
	Victims []*corev1.Pod
	// Tight says that other pods left it hardly any choice.
	Tight bool
}

// Place binds a pod to a node, or returns nil if none fits.
func (s *Scheduler) Place(request Request) (*Placement, error) {
	c, err := s.begin(request)
	if err != nil {
		return nil, err
	}
	fitting, crowded := c.search(enough)
	if len(fitting) > 0 {
		placement := c.bind(c.prefer(fitting))
		placement.Tight = len(crowded) > 0 && len(fitting) < enough
		return placement, nil
	}
	i, victims := c.preempt(crowded)
	if len(victims) == 0 {
		return nil, nil
	}
	for _, victim := range victims {
		s.nodes.remove(victim)
	}
	placement := c.bind(i)
	placement.Victims = victims
	return placement, nil
}

// search returns nodes that fit, and those that might if pods left them.
func (c *cycle) search(limit int) (fitting, crowded []int) {
	for i := range c.candidates {
		switch _, status := c.filter(c.state, c.nodes.all[i]); status.Code() {
		case fwk.Success:
			fitting = append(fitting, i)
		case fwk.Unschedulable:
			crowded = append(crowded, i)
		}
		if len(fitting) == limit {
			c.next = i + 1
			break
		}
	}
	return fitting, crowded
}

func (c *cycle) bind(i int) *Placement {
	node := c.nodes.all[i]
	withCards, _ := c.cardsOn(node)
	pod := *withCards
	pod.Spec.NodeName = node.Node().Name
	volumes, _ := c.volumesOn(node.Node())
	c.nodes.add(&pod, i)
	return &Placement{Pod: &pod, Volumes: volumes}
}

// FitsWithout reports whether a pod would fit if some others were gone.
func (s *Scheduler) FitsWithout(request Request, others []*corev1.Pod) (bool, error) {
	for _, other := range others {
		if held := s.nodes.remove(other); held != nil {
			defer s.Occupy(held)
		}
	}
	c, err := s.begin(request)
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
		s.nodes.add(pod, i)
	}
	return found
}

// Vacate takes a pod off its node, if it is on one.
func (s *Scheduler) Vacate(pod *corev1.Pod) {
	s.nodes.remove(pod)
}

// PodsOf returns a namespace's bound, unfinished pods.
func (s *Scheduler) PodsOf(namespace string) []*corev1.Pod {
	return s.nodes.podsOf(namespace)
}
