package room

import (
	"cmp"
	"slices"

	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/snapshot"
)

// entry is a Want on one cluster.
type entry struct {
	*Want
	charges []charge
	// least are the moments at which it needs room. Each is a lower bound, and must fit by itself.
	least []moment
	// kept are the moments for which the line keeps room. They differ only for a Tight want.
	kept []moment
	// takes are the pods by which it could get in another's way, and gain is what they have beyond its old ones, by resource.
	takes moment
	gain  map[*column]int64
	// outsize says that it would not fit even if all others went.
	outsize bool
	// needs are the resources and nodes of kept, and gains those of takes.
	needs, gains area
}

// moment is pods that run at once, and those that have made way for them by then.
type moment struct {
	groups []group
	relief relief
}

// group is a number of some Pods.
type group struct {
	*shape
	of    *Pods
	count int64
}

func (s *stock) entry(w *Want) *entry {
	e := &entry{Want: w}
	var all, awaited []group
	for i := range w.Pods {
		g := group{s.shape(w.Pods[i].Size), &w.Pods[i], w.Pods[i].Count}
		if g.of.PerNode && len(s.pool(g.Placement)) == 0 {
			continue
		}
		if all = append(all, g); !g.of.Elastic {
			awaited = append(awaited, g)
		}
	}
	old, leaving := s.podsIn(w.Namespace, w.Leaving)
	e.least = leastMoments(awaited, old)
	if e.kept = e.least; w.Tight {
		e.kept = peakMoments(awaited)
	}
	e.takes = moment{relief: reliefOf(leaving), groups: slices.DeleteFunc(all, func(g group) bool {
		return w.Upgrade && (g.of.Phase == Before || g.of.Phase == After)
	})}
	e.gain = s.gain(e.takes.groups, leaving)
	staying, _ := s.podsIn(w.Namespace, w.Staying)
	e.outsize = slices.ContainsFunc(e.least, func(m moment) bool { return s.outsize(m, slices.Concat(staying, old)) })
	e.needs, e.gains = areaOf(awaited, nil), areaOf(e.takes.groups, e.gain)
	return e
}

// podsIn finds all the pods of some revisions, and as many of them as those count.
func (s *stock) podsIn(namespace string, revisions []Revision) (all, counted []bound) {
	if len(revisions) == 0 {
		return nil, nil
	}
	left := map[held.Owner]int{}
	for _, revision := range revisions {
		left[held.Owner{Kind: revision.Kind, Name: revision.Name}] = revision.Pods
	}
	for _, pod := range s.podsOf(namespace) {
		revision := held.RevisionOf(pod.GetPod())
		if count, listed := left[revision]; listed {
			if all, left[revision] = append(all, pod), count-1; count > 0 {
				counted = append(counted, pod)
			}
		}
	}
	return all, counted
}

func lasting(groups []group) []group {
	return slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return g.of.Phase != Lasting })
}

// leastMoments begins with the release at rest.
func leastMoments(groups []group, old []bound) []moment {
	final := moment{lasting(groups), reliefOf(old)}
	moments := []moment{final}
	gangs := map[string]int{}
	for _, g := range groups {
		if gang := g.of.Gang; gang != "" {
			if gangs[gang] == 0 {
				gangs[gang], moments = len(moments), append(moments, moment{relief: final.relief})
			}
			moments[gangs[gang]].groups = append(moments[gangs[gang]].groups, g)
			continue
		}
		switch g.count = 1; {
		case g.of.Phase == Before:
			moments = append(moments, moment{groups: []group{g}})
		case g.of.Phase == Job:
			moments = append(moments, moment{[]group{g}, final.relief})
		case g.of.Phase == After:
			moments = append(moments, moment{append(slices.Clip(final.groups), g), final.relief})
		case len(g.of.Beside) > 0:
			others := slices.DeleteFunc(slices.Clone(old), func(pod bound) bool { return slices.Contains(g.of.Beside, held.RevisionOf(pod.GetPod()).Name) })
			moments = append(moments, moment{[]group{g}, reliefOf(others)})
		}
	}
	return moments
}

// peakMoments have all of a release's new pods beside all its old ones, and each hook's at once.
func peakMoments(groups []group) []moment {
	peak := moment{groups: slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return g.of.Phase == Before || g.of.Phase == After })}
	moments := []moment{peak}
	for _, g := range groups {
		if g.of.Phase == Before || g.of.Phase == After {
			moments = append(moments, moment{groups: []group{g}})
		}
	}
	return moments
}

// outsize is true if the nodes could not hold one of a moment's groups even with only the release's own pods on them.
func (s *stock) outsize(m moment, own []bound) bool {
	var staying []bound
	for _, pod := range own {
		if !snapshot.BelongsToNode(pod.GetPod()) && !slices.Contains(m.relief.pods[pod.node], pod.PodInfo) && !slices.Contains(staying, pod) {
			staying = append(staying, pod)
		}
	}
	byNode := reliefOf(staying).pods
	return slices.ContainsFunc(m.groups, func(g group) bool {
		for i := 0; g.count > 0 && i < len(g.spots); i++ {
			n, pods := g.spots[i].node, g.spots[i].most
			for j := 0; byNode[n] != nil && j < len(g.terms); j++ {
				t := &g.terms[j]
				pods = times(t.most[n]-s.sum(t.column, n, byNode[n]), t.on(n), pods)
			}
			g.count -= pods
		}
		return g.count > 0
	})
}

// preempting is a moment's relief with the pods that its own may preempt.
func (m moment) preempting() relief {
	r := m.relief
	for _, g := range m.groups {
		if !g.of.NeverPreempts && (!r.preempts || g.of.Priority > r.priority) {
			r.preempts, r.priority = true, g.of.Priority
		}
	}
	return r
}

// gain lets an old pod pay for new ones only if one of them could go to its node.
func (s *stock) gain(groups []group, leaving []bound) map[*column]int64 {
	gain := map[*column]int64{}
	for _, g := range groups {
		for i := range g.terms {
			gain[g.terms[i].column] += g.count * g.terms[i].typical(g.shape, leaving)
		}
	}
	for _, p := range areaOf(groups, nil) {
		for _, pod := range leaving {
			if p.nodes.has(pod.node) {
				gain[p.column] -= s.amount(p.column, pod.node, pod.PodInfo)
			}
		}
	}
	return gain
}

// typical is what a pod takes where an old one ran, or else the most that it takes anywhere. So the same share of a card counts the same.
func (t *term) typical(sh *shape, old []bound) (amount int64) {
	if t.byNode == nil {
		return t.each
	}
	for _, pod := range old {
		if sh.nodes.has(pod.node) && t.on(pod.node) > 0 && (amount == 0 || t.on(pod.node) < amount) {
			amount = t.on(pod.node)
		}
	}
	return cmp.Or(amount, t.largest)
}

// areaOf is the resources that some groups take, on the nodes that they could use. With a gain, it has only the resources that grow.
func areaOf(groups []group, gain map[*column]int64) (a area) {
	for _, g := range groups {
		for _, t := range g.terms {
			if gain == nil || gain[t.column] > 0 {
				a.add(t.column, g.nodes)
			}
		}
	}
	return a
}
