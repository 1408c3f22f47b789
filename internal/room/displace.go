package room

import "slices"

// landers are pods that the scheduler may put on any node on which they fit.
type landers struct {
	groups []group
	view   view
	// gain, if set, bounds what they take of each resource.
	gain map[*column]int64
}

// displaces finds where a request's pods could land so that seated ones no longer fit. It looks at those of one depth.
func (s *seats) displaces(e *entry, at depth) *intrusion {
	for _, p := range s.guarded {
		if p.depth != at || !slices.ContainsFunc(e.gains, func(gained patch) bool { return gained.nodes.meets(p.nodes) }) {
			continue
		}
		// The places that are spare may go to others that are on their way.
		others := slices.DeleteFunc(slices.Clone(s.arriving), func(g group) bool { return g.shape == p.shape })
		if found := s.intrusionOn(p, landers{e.takes.groups, view{depth: at - 1, relief: e.takes.relief}, e.gain}, landers{groups: others}); found != nil {
			return found
		}
	}
	return nil
}

// exposed is true if pods that are on their way could land so that a request's own no longer fit.
func (s *seats) exposed(e *entry) bool {
	return len(s.arriving) > 0 && slices.ContainsFunc(e.least, func(m moment) bool {
		return slices.ContainsFunc(m.groups, func(g group) bool {
			return s.intrusionOn(&party{group: g, view: view{relief: m.preempting()}, nodes: g.nodes}, landers{groups: s.arriving}, landers{}) != nil
		})
	})
}

// intrusionOn adds up the places that the nodes have for a party, and the most of those that some pods could spoil
// together with others. It is nil if enough are left, or if those pods have no part in the loss.
func (s *seats) intrusionOn(p *party, blamed, others landers) (found *intrusion) {
	bound := spoilsAtMost(p.shape, blamed.groups) + spoilsAtMost(p.shape, others.groups)
	var places, spoilt, worst, pods int64
	for _, at := range p.spots {
		fit := s.fit(p.shape, at, &p.view)
		if places += fit; places-bound >= p.count {
			return nil
		}
		if fit == 0 {
			continue
		}
		taken := make([]int64, len(p.terms))
		pieces, _ := s.land(&others, p.shape, at.node, taken)
		morePieces, takers := s.land(&blamed, p.shape, at.node, taken)
		for i := range p.terms {
			lost := fit - times(s.room(p.terms[i].column, at.node, &p.view, s.leaving(at.node, &p.relief))-taken[i], p.terms[i].on(at.node), fit)
			if p.terms[i].byNode != nil && taken[i] > 0 {
				// However little a pod takes, it may take it of the very card that the party needs.
				lost = max(lost, min(fit, pieces+morePieces))
			}
			if taken[i] = lost; lost > 0 && found == nil && p.nodes.has(at.node) {
				found = takers[i]
			}
		}
		worst, spoilt = max(worst, slices.Max(taken)), spoilt+slices.Max(taken)
	}
	for _, g := range slices.Concat(blamed.groups, others.groups) {
		if g.nodes.meets(p.shape.nodes) {
			pods += g.count
		}
	}
	if places-min(bound, spoilt, pods*worst) >= p.count {
		return nil
	}
	return found
}

// land adds to the amounts of a shape's terms what some pods take of a node, if it gets as many of each group as fit.
// It returns how many of them take cards or devices there, and one group that takes of each term.
func (s *seats) land(l *landers, sh *shape, n int, taken []int64) (pieces int64, takers []*intrusion) {
	takers = make([]*intrusion, len(sh.terms))
	for _, g := range l.groups {
		at, usable := g.spotOf(n)
		if !usable {
			continue
		}
		pods := min(g.count, s.fit(g.shape, g.spots[at], &l.view))
		for j := 0; pods > 0 && j < len(g.terms); j++ {
			t := &g.terms[j]
			amount := pods*t.on(n) - s.sum(t.column, n, l.view.pods[n])
			if l.gain != nil {
				amount = min(amount, l.gain[t.column])
			}
			if i := slices.IndexFunc(sh.terms, func(u term) bool { return u.column == t.column }); i >= 0 && amount > 0 {
				taken[i], takers[i] = taken[i]+amount, &intrusion{g, t, n}
			}
		}
		if g.takesPieces() {
			pieces += pods
		}
	}
	return pieces, takers
}

// spoilsAtMost bounds the places of a shape that some pods can spoil, wherever they go.
func spoilsAtMost(sh *shape, groups []group) (places int64) {
	for _, g := range groups {
		if !g.nodes.meets(sh.nodes) {
			continue
		}
		var each int64
		for _, t := range g.terms {
			if i := slices.IndexFunc(sh.terms, func(u term) bool { return u.column == t.column }); i >= 0 && sh.terms[i].largest > 0 {
				needed := max(1, sh.terms[i].smallest)
				each = max(each, (t.largest+needed-1)/needed)
			}
		}
		places += g.count * each
	}
	return places
}
