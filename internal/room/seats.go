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
	// arriving are the pods that are about to get a node, which may be another than their seat.
	arriving []group
}

// party is seated pods of one shape.
type party struct {
	group
	view
	nodes nodeSet
	// waited says that some are of an operation in flight that has come from the line.
	waited bool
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
		i, _ := g.spotOf(n)
		spots = slices.Concat(spots[i:], spots[:i])
	}
	taken := map[cell]int64{}
	g.count = s.place(g, spots, &view{depth: afterFlights, own: map[cell]int64{}}, taken)
	for at, amount := range taken {
		at.flying[at.node] += amount
	}
	s.guard(g, view{depth: afterFlights, own: taken}, pods.Waited)
	s.expect(g)
}

func (s *seats) expect(groups ...group) {
	for _, g := range groups {
		if i := slices.IndexFunc(s.arriving, func(other group) bool { return other.shape == g.shape }); i >= 0 {
			s.arriving[i].count += g.count
		} else {
			s.arriving = append(s.arriving, g)
		}
	}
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
		s.version++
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
		s.guard(p.group, p.view, false)
	}
}

func (s *seats) guard(g group, v view, waited bool) {
	i := slices.IndexFunc(s.guarded, func(p *party) bool { return p.shape == g.shape && p.depth == v.depth && p.pods == nil && v.pods == nil })
	switch {
	// The parties in flight come first, and do not use up the bound for the others.
	case g.count == 0 || i < 0 && len(s.guarded) >= mostGuarded*int(v.depth):
		return
	case i < 0:
		i, s.guarded = len(s.guarded), append(s.guarded, &party{group: g, view: v, nodes: newNodeSet(len(s.nodes))})
	default:
		s.guarded[i].count += g.count
		held.Add(s.guarded[i].own, v.own, 1)
	}
	s.guarded[i].waited = s.guarded[i].waited || waited
	for at := range v.own {
		s.guarded[i].nodes.add(at.node)
	}
}
