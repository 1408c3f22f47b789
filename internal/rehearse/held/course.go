package held

import (
	"fmt"
	"slices"
)

// Course follows a release's pods through a rehearsal, to find the most that they take at once.
type Course struct {
	// present are the pods on the nodes, by name. sum is their total, and earlySum that of the early ones.
	present       map[string]*step
	sum, earlySum Amounts
	// steps are the pods that were placed.
	steps []*step
	// peak leaves out the early pods, and earlyPeak has them.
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
func (c *Course) Leave(name string) {
	s := c.present[name]
	if s == nil {
		return
	}
	delete(c.present, name)
	Add(c.sum, s.Each, -1)
	if s.gone = true; s.Early {
		Add(c.earlySum, s.Each, -1)
	}
}

// Keeps reports whether a pod that the release had is still there.
func (c *Course) Keeps(name string) bool { return c.present[name] != nil && c.present[name].had }

// Fill gives a hold the pods that make up the peak: those that stay, and as much of the others as is there at the same time.
func (c *Course) Fill(hold *Hold) {
	hold.Kept = Amounts{}
	for _, s := range c.present {
		if s.had {
			Add(hold.Kept, s.Each, 1)
		}
	}
	var staying, passing, early []*step
	for _, s := range c.steps {
		switch {
		case s.Early:
			early = append(early, s)
		case s.gone:
			passing = append(passing, s)
		default:
			staying = append(staying, s)
		}
	}
	c.peak.Raise(Beyond(c.sum, c.earlySum))
	budget := Beyond(c.peak, hold.Kept)
	hold.Pods = slices.Concat(within(budget, slices.Concat(staying, passing)), within(Beyond(c.earlyPeak, c.peak), early))
	// What no new pod accounts for is that of the old ones.
	hold.Surge = budget
}

// within groups as much of some pods as a budget has room for, and uses that up.
func within(budget Amounts, steps []*step) (groups []Pods) {
	known := map[string]int{}
	for _, s := range steps {
		pod := s.Pods
		if pod.Count, pod.Each = 0, budget.Take(pod.Each); len(pod.Each) == 0 {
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
