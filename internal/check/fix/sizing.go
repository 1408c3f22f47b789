package fix

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/check/trace"
	"github.com/berth-sh/berth/internal/check/tree"
)

// The sides of a container's resources.
const (
	requests = "requests"
	limits   = "limits"
)

// sizing is a working copy of a pod's resources, whose every change is also made in values.
type sizing struct {
	*edit
	limitRanges
	containers []*container
	resizing
}

type container struct {
	resources trace.Field
	// initOnly is true of an init container that ends before the others start.
	initOnly bool
	stated   map[string]map[string]float64
}

func (p proposer) sizing(e *edit, o *subject) *sizing {
	s := &sizing{edit: e, limitRanges: p.limitRanges(), resizing: resizing{o, map[string]bool{}, map[string]bool{}}}
	for _, stated := range o.containers() {
		field := o.field(stated.Path...)
		c := &container{resources: o.field(stated.Resources...), stated: map[string]map[string]float64{requests: {}, limits: {}}}
		c.initOnly = field.Path.Parent().Key() == "initContainers" && o.get(field.Child("restartPolicy")) != "Always"
		for side, stated := range c.stated {
			for path, node := range tree.Scalars(o.get(c.resources.Child(side)), nil) {
				if amount, ok := parseAmount(node); ok {
					stated[path.Key()] = amount
				}
			}
		}
		s.containers = append(s.containers, c)
	}
	return s
}

// amount is what a container ends up with, after the API server's and the namespace's defaults, or 0.
func (s *sizing) amount(c *container, side, name string) float64 {
	if amount, ok := c.stated[side][name]; ok {
		return amount
	}
	if limit, ok := c.stated[limits][name]; ok {
		return limit
	}
	return s.defaultAmount(side, name)
}

func (s *sizing) total(side, name string) float64 {
	var longRunning, initOnly float64
	for _, c := range s.containers {
		if amount := s.amount(c, side, name); c.initOnly {
			initOnly = max(initOnly, amount+longRunning)
		} else {
			longRunning += amount
		}
	}
	return max(longRunning, initOnly)
}

// names lists the resources that the pod states or that the namespace bounds.
func (s *sizing) names() []string {
	names := []string{string(corev1.ResourceCPU), string(corev1.ResourceMemory), string(corev1.ResourceEphemeralStorage)}
	for _, c := range s.containers {
		names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(c.stated[requests])), maps.Keys(c.stated[limits]))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// setResource states one amount, and nothing else.
func (s *sizing) setResource(c *container, side, name string, amount float64) bool {
	before := s.amount(c, side, name)
	if amount < epsilon || !s.setAmount(c.resources.Child(side, name), name, amount) {
		return false
	}
	other := map[string]string{requests: limits, limits: requests}[side]
	this, _ := s.source(c.resources.Child(side, name))
	if twin, ok := s.source(c.resources.Child(other, name)); ok && slices.Equal(twin.Value, this.Value) {
		c.stated[other][name] *= amount / before
	}
	c.stated[side][name] = amount
	if amount < before {
		s.lowered[name] = true
	} else if amount > before && side == requests {
		s.raised[name] = true
	}
	return true
}

func (s *sizing) remedy() []remedy {
	return []remedy{{changes: s.changes, restated: s.restated, resized: []resizing{s.resizing}}}
}

// lower brings an amount down, through the limit where the request only follows that.
func (s *sizing) lower(c *container, side, name string, amount float64) bool {
	amount = max(amount, s.limitRanges.of(corev1.LimitTypeContainer, name).min)
	if amount < smallestUseful(name)-epsilon || amount >= s.amount(c, side, name) {
		return false
	}
	return s.setResource(c, s.controllingSide(c, side, name), name, amount)
}

func (s *sizing) controllingSide(c *container, side, name string) string {
	_, requested := c.stated[requests][name]
	if _, limited := c.stated[limits][name]; limited && (!requested || !overcommits(name)) {
		return limits
	}
	return side
}

// shrink brings the pod's total down to target: from the largest container if that leaves it
// half, and else from all in proportion.
func (s *sizing) shrink(side, name string, target float64) {
	var longRunning []*container
	var sum, movable float64
	for _, c := range s.containers {
		amount := s.amount(c, side, name)
		if c.initOnly {
			s.lower(c, side, name, roundDown(name, target-sum))
			continue
		}
		if sum += amount; amount > 0 && s.reaches(c.resources.Child(s.controllingSide(c, side, name), name)) {
			longRunning, movable = append(longRunning, c), movable+amount
		}
	}
	over := sum - target
	if over < epsilon || len(longRunning) == 0 {
		return
	}
	largest := slices.MaxFunc(longRunning, func(a, b *container) int { return cmp.Compare(s.amount(a, side, name), s.amount(b, side, name)) })
	if amount := s.amount(largest, side, name); over <= amount/2 && !s.shares(largest, longRunning, side, name) {
		longRunning, movable = []*container{largest}, amount
	}
	for _, c := range longRunning {
		s.lower(c, side, name, roundDown(name, s.amount(c, side, name)*(movable-over)/movable))
	}
}

// shares reports whether another container takes the amount from the same value.
func (s *sizing) shares(c *container, others []*container, side, name string) bool {
	own, linked := s.source(c.resources.Child(side, name))
	return linked && slices.ContainsFunc(others, func(other *container) bool {
		link, _ := s.source(other.resources.Child(side, name))
		return other != c && slices.Equal(link.Value, own.Value)
	})
}
