package room

import (
	"math"
	"slices"

	"github.com/berth-sh/berth/internal/snapshot"
)

// claims keeps later requests from what a group that does not fit will need, on every node that it could use.
// Which of those has room first is not known, and neither is the one that the scheduler would give a later pod.
type claims struct {
	*stock
	// repeated are the groups that would change nothing if they claimed again, with what they wait for.
	repeated map[groupKey]area
}

type groupKey struct {
	*shape
	count int64
}

// claim returns what the group waits for, and whether it is among the first that some node will take.
func (c *claims) claim(g group, r relief) (awaited area, first bool) {
	if known, repeats := c.repeated[groupKey{g.shape, g.count}]; repeats && r.pods == nil {
		return known, false
	}
	for _, t := range g.terms {
		if t.slack == nil {
			t.slack = slices.Repeat([]int64{math.MaxInt64}, len(c.nodes))
		}
	}
	v, left := &view{depth: afterSeats, relief: r}, make([]int64, len(g.terms))
	for _, at := range g.spots {
		n, pods, leaving := at.node, min(g.count, at.most), r.pods[at.node]
		together := !slices.ContainsFunc(g.terms, func(t term) bool { return t.claimed[n]+pods*t.on(n) > t.most[n] })
		for i := range g.terms {
			t := &g.terms[i]
			if left[i] = c.room(t.column, n, v, leaving) - pods*t.on(n); together {
				left[i] -= t.claimed[n]
				t.claimed[n] += pods * t.on(n)
			}
		}
		c.narrow(g, n, left, c.piecesAt(g.shape, at, leaving)-pods, &awaited)
		first = first || together
	}
	if !first && r.pods == nil {
		c.repeated[groupKey{g.shape, g.count}] = awaited
	}
	return awaited, first
}

// narrow lowers a node's slack to what would be left of it. Of cards and devices, only the room of further whole pods is spare.
func (c *claims) narrow(g group, n int, left []int64, sparePieces int64, awaited *area) {
	for i := range g.terms {
		t := &g.terms[i]
		if t.on(n) == 0 {
			continue
		}
		slack := left[i]
		// What comes back matters only where it could keep the slack from falling.
		for j := 0; j < len(g.terms) && t.slack[n] > max(0, left[i]); j++ {
			if j != i && left[j] < 0 && g.terms[j].on(n) > 0 {
				slack = max(slack, left[i]+c.comesWith(t.column, g.terms[j].column, n, -left[j]))
			}
		}
		isPiece := t.byNode != nil && g.takesPieces()
		if isPiece {
			slack = min(slack, max(0, sparePieces)*t.on(n))
		}
		if t.slack[n] = min(t.slack[n], slack); isPiece && sparePieces < 0 || left[i] < 0 && slack <= 0 {
			awaited.of(t.column).add(n)
		}
	}
}

// yield describes the pods of a node or a namespace that hold a scarce resource, by what they hold of another.
type yield struct {
	known           bool
	scarce, other   float64
	lowest, highest float64
}

func (y *yield) add(scarce, other int64) {
	if scarce <= 0 {
		return
	}
	ratio := float64(other) / float64(scarce)
	if y.scarce == 0 || ratio < y.lowest {
		y.lowest = ratio
	}
	y.highest, y.scarce, y.other = max(y.highest, ratio), y.scarce+float64(scarce), y.other+float64(other)
}

// least is how much of the other resource comes back with an amount of the scarce one, whichever pods end.
func (y *yield) least(amount int64) int64 {
	freed := min(float64(amount), y.scarce)
	return int64(math.Round(max(freed*y.lowest, y.other-(y.scarce-freed)*y.highest)))
}

// comesWith is the least of one resource that a node gets back with an amount of a scarce one, whichever pods end. So a
// request for GPUs does not keep all others from the CPUs that the present holders of those GPUs will leave to it.
func (c *claims) comesWith(other, scarce *column, n int, amount int64) int64 {
	yields := other.yields[scarce]
	if yields == nil {
		yields = make([]yield, len(c.nodes))
		other.yields[scarce] = yields
	}
	if y := &yields[n]; !y.known {
		y.known = true
		for _, info := range c.nodes[n].Pods {
			if !c.ended[info.GetPod()] && !snapshot.BelongsToNode(info.GetPod()) {
				y.add(c.amount(scarce, n, info), c.amount(other, n, info))
			}
		}
	}
	y := yields[n]
	y.add(scarce.flying[n]+scarce.seated[n], other.flying[n]+other.seated[n])
	return y.least(amount)
}

// landing visits what a request could take of each resource of each node that others have claimed, if the scheduler put all there that fits.
func (c *claims) landing(e *entry, visit func(g group, t *term, n int, amount int64) (more bool)) {
	v, sums := &view{depth: afterFlights, relief: e.takes.relief}, map[cell]int64{}
	for _, g := range e.takes.groups {
		if !slices.ContainsFunc(g.terms, func(t term) bool { return t.slack != nil && e.gain[t.column] > 0 }) {
			continue
		}
		for _, at := range g.spots {
			n, pods := at.node, min(g.count, c.fit(g.shape, at, v))
			for i := 0; pods > 0 && i < len(g.terms); i++ {
				t := &g.terms[i]
				if t.slack == nil || t.slack[n] == math.MaxInt64 || t.on(n) == 0 {
					continue
				}
				amount := pods * t.on(n)
				if len(e.takes.groups) > 1 {
					sums[cell{t.column, n}] += amount
					amount = sums[cell{t.column, n}]
				}
				if amount = min(amount-c.sum(t.column, n, v.pods[n]), e.gain[t.column]); amount > 0 && !visit(g, t, n, amount) {
					return
				}
			}
		}
	}
}

// overdraws finds a resource of which a request could take more than earlier ones can spare.
func (c *claims) overdraws(e *entry) (found *intrusion) {
	c.landing(e, func(g group, t *term, n int, amount int64) bool {
		if amount > t.slack[n] {
			found = &intrusion{g, t, n}
		}
		return found == nil
	})
	return found
}

// spend takes off the slack what a request that goes ahead could take of it.
func (c *claims) spend(e *entry) {
	spent := map[cell]int64{}
	c.landing(e, func(_ group, t *term, n int, amount int64) bool {
		spent[cell{t.column, n}] = amount
		return true
	})
	for at, amount := range spent {
		at.slack[at.node] -= amount
	}
}

// intrusion is where some pods could take what an earlier request needs.
type intrusion struct {
	group
	term *term
	node int
}
