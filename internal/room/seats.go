package room

import (
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
)

// mostGuarded bounds the sizes of pod whose seats are guarded. Those further back are guarded once they have moved up.
const mostGuarded = 32

// seats sets room aside for pods that fit and that the cluster does not show yet. Their nodes are only examples.
type seats struct {
	*stock
	guarded []*party
}

// party is seated pods of one shape.
type party struct {
	group
	view
	nodes nodeSet
}

// fly seats a pod of an operation in flight, on the node of its rehearsal if that has room.
func (s *seats) fly(pods held.Pods) {
	size := Size{Placement: pods.Placement}
	var devices map[string]int64
	size.Requests, size.Shares, devices = scheduler.PartsOf(pods.Each)
	for _, class := range slices.Sorted(maps.Keys(devices)) {
		size.Devices = append(size.Devices, []Devices{{Class: class, Count: devices[class]}})
	}
	g := group{shape: s.shape(size), count: int64(pods.Count)}
	spots := g.spots
	if n, found := s.index(pods.Node); found && g.nodes.has(n) {
		i, _ := slices.BinarySearchFunc(spots, n, func(at spot, n int) int { return at.node - n })
		spots = slices.Concat(spots[i:], spots[:i])
	}
	taken := map[cell]int64{}
	g.count = s.place(g, spots, &view{depth: afterFlights, own: map[cell]int64{}}, taken)
	for at, amount := range taken {
		at.flying[at.node] += amount
	}
	s.guard(g, view{depth: afterFlights, own: taken})
}

// place puts as many pods of a group as fit on the first nodes. It adds their amounts to taken, and takes them off the view.
func (s *seats) place(g group, spots []spot, v *view, taken map[cell]int64) (placed int64) {
	for i := 0; placed < g.count && i < len(spots); i++ {
		n, pods := spots[i].node, min(g.count-placed, s.fit(g.shape, spots[i], v))
		for j := 0; pods > 0 && j < len(g.terms); j++ {
			at, amount := cell{g.terms[j].column, n}, pods*g.terms[j].on(n)
			taken[at] += amount
			v.own[at] -= amount
		}
		placed += pods
	}
	return placed
}

// seat sets aside the most that a request has at any of its moments, less the groups that are left out. It returns that.
func (s *seats) seat(moments []moment, leftOut []shortage) map[cell]int64 {
	most := map[cell]int64{}
	var seated []*party
	for _, m := range moments {
		v, taken := &view{depth: afterSeats, relief: m.relief, own: map[cell]int64{}}, map[cell]int64{}
		// The pods with the fewest nodes go first.
		for _, g := range slices.SortedStableFunc(slices.Values(m.groups), func(a, b group) int { return len(a.spots) - len(b.spots) }) {
			if slices.ContainsFunc(leftOut, func(short shortage) bool { return short.of == g.of }) {
				continue
			}
			own := map[cell]int64{}
			g.count = s.place(g, g.spots, v, own)
			held.Add(taken, own, 1)
			seated = append(seated, &party{group: g, view: view{depth: afterSeats, relief: m.relief, own: own}})
		}
		for at, amount := range taken {
			most[at] = max(most[at], amount-s.sum(at.column, at.node, m.relief.pods[at.node]))
		}
	}
	for at, amount := range most {
		at.seated[at.node] += amount
	}
	s.guardAll(seated, most)
	return most
}

// guardAll guards each group once. Of its seats, only what was set aside is its own: its old pods have the rest.
func (s *seats) guardAll(parties []*party, setAside map[cell]int64) {
	for i, p := range parties {
		if slices.ContainsFunc(parties[:i], func(other *party) bool { return other.of == p.of && (other.pods == nil) == (p.pods == nil) }) {
			continue
		}
		for at := range p.own {
			p.own[at] = min(p.own[at], setAside[at])
		}
		s.guard(p.group, p.view)
	}
}

func (s *seats) guard(g group, v view) {
	i := slices.IndexFunc(s.guarded, func(p *party) bool { return p.shape == g.shape && p.depth == v.depth && p.pods == nil && v.pods == nil })
	switch {
	case g.count == 0 || i < 0 && len(s.guarded) >= mostGuarded:
		return
	case i < 0:
		i, s.guarded = len(s.guarded), append(s.guarded, &party{group: g, view: v, nodes: newNodeSet(len(s.nodes))})
	default:
		s.guarded[i].count += g.count
		held.Add(s.guarded[i].own, v.own, 1)
	}
	for at := range v.own {
		s.guarded[i].nodes.add(at.node)
	}
}

// displaces finds where a request's pods could land so that seated ones no longer fit. It looks at those of one depth.
func (s *seats) displaces(e *entry, at depth) *intrusion {
	for _, p := range s.guarded {
		if p.depth != at || !slices.ContainsFunc(e.gains, func(gained patch) bool { return gained.nodes.meets(p.nodes) }) {
			continue
		}
		if found := s.intrusionOn(p, e); found != nil {
			return found
		}
	}
	return nil
}

// intrusionOn adds up how many of a party's pods the nodes take, and the most of those places that a request's pods could spoil.
func (s *seats) intrusionOn(p *party, e *entry) (found *intrusion) {
	v, bound := &view{depth: p.depth - 1, relief: e.takes.relief}, spoilsAtMost(p.shape, e)
	var room, spoilt int64
	worst := make([]int64, len(e.takes.groups))
	for _, at := range p.spots {
		fit := s.fit(p.shape, at, &p.view)
		if room += fit; room-bound >= p.count {
			return nil
		}
		for i := 0; fit > 0 && i < len(e.takes.groups); i++ {
			if lost, t := s.spoils(e, e.takes.groups[i], v, p, at, fit); lost > 0 {
				if worst[i], spoilt = max(worst[i], lost), spoilt+lost; found == nil && p.nodes.has(at.node) {
					found = &intrusion{e.takes.groups[i], t, at.node}
				}
			}
		}
	}
	var each int64
	for i, g := range e.takes.groups {
		each += g.count * worst[i]
	}
	if room-min(bound, spoilt, each) >= p.count {
		return nil
	}
	return found
}

// spoils is how many places a party loses on a node if it gets as many of a group's pods as fit, and for lack of what.
func (s *seats) spoils(e *entry, g group, v *view, p *party, at spot, fit int64) (lost int64, by *term) {
	n := at.node
	i, usable := slices.BinarySearchFunc(g.spots, n, func(at spot, n int) int { return at.node - n })
	if !usable {
		return 0, nil
	}
	pods := min(g.count, s.fit(g.shape, g.spots[i], v))
	for j := range g.terms {
		t := &g.terms[j]
		amount := min(pods*t.on(n)-s.sum(t.column, n, v.pods[n]), e.gain[t.column])
		if needed := p.amountOn(n, t.name); amount > 0 && needed > 0 {
			if left := times(s.room(t.column, n, &p.view, p.pods[n])-amount, needed, fit); fit-left > lost {
				lost, by = fit-left, t
			}
		}
	}
	return lost, by
}

// spoilsAtMost bounds the places of a shape that a request's pods can spoil, wherever they go.
func spoilsAtMost(sh *shape, e *entry) (places int64) {
	for _, g := range e.takes.groups {
		var each int64
		for _, t := range g.terms {
			if i := slices.IndexFunc(sh.terms, func(u term) bool { return u.column == t.column }); i >= 0 {
				if t.byNode != nil || sh.terms[i].byNode != nil {
					return unlimited
				}
				each = max(each, (t.each+sh.terms[i].each-1)/sh.terms[i].each)
			}
		}
		places += g.count * each
	}
	return places
}
