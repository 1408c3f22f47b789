package held

import (
	"fmt"
	"slices"
	"strings"
)

// Course follows a release's pods through a rehearsal, to find the most that they take at once.
type Course struct {
	// present are the pods on the nodes, by name. sum is their total, and earlySum that of the early ones.
	present       map[string]*step
	sum, earlySum Amounts
	// steps are the pods that were placed, and left are those that the release had and lost.
	steps, left     []*step
	peak, earlyPeak Amounts
}

type step struct {
	Pods
	had, gone bool
}

// NewCourse begins with the pods that the release has, by name.
func NewCourse(had map[string]Amounts) *Course {
	c := &Course{present: map[string]*step{}, sum: Amounts{}, earlySum: Amounts{}, peak: Amounts{}, earlyPeak: Amounts{}}
	for name, each := range had {
		c.present[name] = &step{Pods: Pods{Each: each}, had: true}
		Add(c.sum, each, 1)
	}
	return c
}

// Place records that one pod got a node.
func (c *Course) Place(name string, pod Pods) {
	c.present[name] = &step{Pods: pod}
	c.steps = append(c.steps, c.present[name])
	if Add(c.sum, pod.Each, 1); pod.Early {
		Add(c.earlySum, pod.Each, 1)
	} else {
		c.peak.Raise(Beyond(c.sum, c.earlySum))
	}
	c.earlyPeak.Raise(c.sum)
}

// Leave records that one pod left its node. It passes over a pod that it does not know.
func (c *Course) Leave(name string, pod Pods) {
	s := c.present[name]
	if s == nil {
		return
	}
	delete(c.present, name)
	if Add(c.sum, s.Each, -1); s.Early {
		Add(c.earlySum, s.Each, -1)
	}
	if s.gone = true; s.had {
		pod.Each = s.Each
		s.Pods = pod
		c.left = append(c.left, s)
	}
}

// Hold gives the pods that make up the peak: those that stay, and as much of the others as they are there at the same time.
func (c *Course) Hold() (pods []Pods, kept Amounts) {
	kept = Amounts{}
	for _, s := range c.present {
		if s.had {
			Add(kept, s.Each, 1)
		}
	}
	c.peak.Raise(Beyond(c.sum, c.earlySum))
	var staying, passing, early []*step
	for _, s := range c.steps {
		switch {
		case s.Early:
			early = append(early, s)
		case !s.gone:
			staying = append(staying, s)
		default:
			passing = append(passing, s)
		}
	}
	// Controllers may delete pods in any order.
	slices.SortStableFunc(c.left, func(a, b *step) int { return strings.Compare(a.Node, b.Node) })
	later := within(Beyond(c.peak, kept), slices.Concat(staying, passing, c.left), false)
	return append(later, within(Beyond(c.earlyPeak, c.peak), early, true)...), kept
}

// within groups as much of some pods as a budget has room for.
func within(budget Amounts, steps []*step, early bool) (groups []Pods) {
	known := map[string]int{}
	for _, s := range steps {
		pod := s.Pods
		if pod.Count, pod.Each, pod.Early = 0, budget.Take(pod.Each), early; len(pod.Each) == 0 {
			continue
		}
		key := fmt.Sprint(pod)
		if _, listed := known[key]; !listed {
			known[key], groups = len(groups), append(groups, pod)
		}
		groups[known[key]].Count++
	}
	return groups
}
