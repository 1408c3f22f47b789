package scheduler

import (
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// cycle is one attempt to place one pod. It is void once any node changes or another cycle begins.
type cycle struct {
	*Scheduler
	Request
	framework framework.Framework
	state     fwk.CycleState
	// handlers are the extensions that handle the pod.
	handlers handlers
	// antiAffinityNodes are the nodes that may hold a pod whose anti-affinity matches this one.
	antiAffinityNodes []fwk.NodeInfo
	// only holds the nodes that the pod asks for by name, or is nil.
	only sets.Set[string]
	// blocked is the answer of a plugin that refuses every node at once.
	blocked *fwk.Status
	// devices is nil unless devices are allocated.
	devices *allocation
	// placement collects what the plugins reserve.
	placement Placement
}

// begin runs the PreFilter step of those plugins that are allowed and that the pod needs.
func (s *Scheduler) begin(request Request, allowed func(*plugin) bool) (_ *cycle, err error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	c := &cycle{Scheduler: s, Request: request, state: framework.NewCycleState(), handlers: s.handlersOf(request.Pod)}
	c.antiAffinityNodes = s.nodes.matchingAntiAffinity(c.Pod, c.namespace().Labels)
	s.frameworks.current = c
	var set pluginSet
	for i := range plugins {
		if p := &plugins[i]; allowed(p) && (p.needed == nil || p.needed(c)) {
			if set |= 1 << i; p.fillInformers != nil {
				p.fillInformers(c)
			}
		}
	}
	if c.framework, err = s.frameworks.with(s.ctx, set); err != nil {
		return nil, err
	}
	result, status, _ := c.framework.RunPreFilterPlugins(s.ctx, c.state, c.Pod)
	switch {
	case status.IsRejected():
		c.blocked = status
	case !status.IsSuccess():
		return nil, status.AsError()
	case !result.AllNodes():
		c.only = result.NodeNames
	}
	return c, nil
}

// filter returns the answer of the first plugin that refuses a node, or nil.
func (c *cycle) filter(state fwk.CycleState, node fwk.NodeInfo) *fwk.Status {
	if c.blocked != nil {
		return c.blocked
	}
	return c.framework.RunFilterPlugins(c.ctx, state, c.Pod, node)
}

// candidates returns the indexes of the nodes to try, beginning where the last search ended.
func (c *cycle) candidates(yield func(int) bool) {
	for _, name := range sets.List(c.only) {
		if i, found := c.nodes.index(name); found && !yield(i) {
			return
		}
	}
	for n, start := 0, c.next; c.only == nil && n < len(c.nodes.all) && c.ctx.Err() == nil; n++ {
		if !yield((start + n) % len(c.nodes.all)) {
			return
		}
	}
}

// search returns nodes that fit, and those that might if pods left them.
func (c *cycle) search(limit int) (fitting, crowded []int) {
	everyNode := c.triesEveryNode()
	for i := range c.candidates {
		switch c.filter(c.state, c.nodes.all[i]).Code() {
		case fwk.Success:
			fitting = append(fitting, i)
		case fwk.Unschedulable:
			crowded = append(crowded, i)
		}
		if len(fitting) == limit && !everyNode {
			c.next = i + 1
			break
		}
	}
	if everyNode && c.allocatorFailed() {
		return nil, nil
	}
	return fitting, crowded
}

func (c *cycle) bind(i int) (*Placement, error) {
	pod := *c.Pod
	pod.Spec.NodeName = c.nodes.all[i].Node().Name
	c.placement.Pod, c.placement.ResourceClaims = &pod, c.devices.resourceClaims()
	if status := c.framework.RunReservePluginsReserve(c.ctx, c.state, &pod, pod.Spec.NodeName); !status.IsSuccess() {
		return nil, status.AsError()
	}
	c.nodes.add(&pod, i, c.placement.ResourceClaims)
	return &c.placement, nil
}
