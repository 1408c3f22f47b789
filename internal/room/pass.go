package room

import (
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// pass goes over the line once. Each request is judged by what those before it keep, and then keeps what it needs itself.
type pass struct {
	*stock
	ledger *ledger
	claims *claims
	seats  *seats
	turns  []*turn
	// described caches what like groups lack, which many requests share.
	described map[groupKey][]cause.Lack
}

// turn is what a pass has found of one request.
type turn struct {
	*entry
	// try says that it may go now, and ready that all that is kept for it is there.
	try, ready bool
	// lacksQuota and lacksNodes are what it would lack if it were alone in line.
	lacksQuota []charge
	lacksNodes []shortage
	// behind and intrudes are what it would take from earlier ones, and unseated what it lacks once those that fit have gone.
	behind   []charge
	intrudes *intrusion
	unseated []shortage
	// contested are the accounts that have too little for it and the earlier ones.
	contested []*account
	// keepsNodes says that later ones must leave it room there, and awaited is what it waits for of that.
	keepsNodes bool
	awaited    area
	setAside   map[cell]int64
}

func (q *queue) newPass() *pass {
	q.version++
	for _, c := range q.columns {
		clear(c.seated)
		clear(c.claimed)
		c.slack = nil
	}
	for _, a := range q.ledger.accounts {
		if a != nil {
			a.claimed, a.kept = 0, 0
		}
	}
	return &pass{
		stock: q.stock, ledger: q.ledger, described: map[groupKey][]cause.Lack{},
		seats:  &seats{stock: q.stock, guarded: slices.Clone(q.flights.guarded), arriving: slices.Clone(q.flights.arriving)},
		claims: &claims{stock: q.stock, repeated: map[groupKey]area{}},
	}
}

// judge changes nothing.
func (p *pass) judge(e *entry) *turn {
	t := &turn{entry: e}
	if e.outsize {
		return t
	}
	for _, c := range e.charges {
		if needs := c.needs(e.Tight); needs > 0 && needs > c.free {
			t.lacksQuota = append(t.lacksQuota, c)
		}
		if c.behind() {
			t.behind = append(t.behind, c)
		}
		if c.behind() || c.kept > 0 && c.Least > max(0, c.free-c.kept) {
			t.contested = append(t.contested, c.account)
		}
	}
	t.lacksNodes = p.shortages(e.kept, afterFlights)
	if t.unseated = t.lacksNodes; t.lacksNodes == nil || len(e.kept[0].groups) > 1 || len(e.kept) > 1 {
		t.unseated = p.shortages(e.kept, afterSeats)
	}
	if may := p.mayFit(t); may {
		t.intrudes = p.intrusion(e)
		t.try = t.behind == nil && t.intrudes == nil && p.followsSeats(t) && p.seats.displaces(e, afterFlights) == nil && !p.seats.exposed(e)
	}
	t.ready = t.try && t.lacksQuota == nil && t.unseated == nil
	return t
}

// mayFit is true if the request has the least that it needs.
func (p *pass) mayFit(t *turn) bool {
	if !t.Tight {
		return t.lacksQuota == nil && t.lacksNodes == nil
	}
	return !slices.ContainsFunc(t.charges, func(c charge) bool { return c.Least > max(0, c.free) }) && p.shortages(t.least, afterFlights) == nil
}

// followsSeats is true if it still has that after the earlier ones that fit.
func (p *pass) followsSeats(t *turn) bool {
	return t.unseated == nil || t.Tight && p.shortages(t.least, afterSeats) == nil
}

func (p *pass) intrusion(e *entry) *intrusion {
	if found := p.claims.overdraws(e); found != nil {
		return found
	}
	return p.seats.displaces(e, afterSeats)
}

// keep lets a request keep from later ones what it needs.
func (p *pass) keep(t *turn) {
	if p.turns = append(p.turns, t); t.outsize {
		return
	}
	p.ledger.keep(t.entry)
	if t.keepsNodes = p.waitsForNodes(t); !t.keepsNodes {
		return
	}
	if t.try {
		p.claims.spend(t.entry)
	}
	if t.ready {
		p.seats.expect(t.takes.groups...)
	}
	if t.intrudes != nil {
		t.awaited.of(t.intrudes.term.column).add(t.intrudes.node)
	}
	soon := t.unseated == nil
	for _, short := range t.unseated {
		awaited, first := p.claims.claim(short.group, short.moment.relief)
		for _, patch := range awaited {
			t.awaited.add(patch.column, patch.nodes)
		}
		soon = soon || first
	}
	// The pods that fit get seats only if the others are about to, or a long line would take all the room that it cannot use.
	if soon {
		if t.setAside = p.seats.seat(t.kept, t.unseated); len(t.setAside) > 0 {
			clear(p.claims.repeated)
		}
	}
}

// waitsForNodes is false of a request that waits only for its workspace's quota. That is so if it is behind another request for
// the quota, or if the nodes will have room for it once its workspace has given back what it holds.
func (p *pass) waitsForNodes(t *turn) bool {
	switch {
	case t.behind != nil:
		return false
	case t.lacksQuota == nil:
		return true
	case t.lacksNodes == nil || t.contested != nil:
		return false
	}
	own := slices.DeleteFunc(slices.Clone(p.podsOf(t.Namespace)), func(pod bound) bool { return snapshot.BelongsToNode(pod.GetPod()) })
	return p.shortages(t.kept, afterFlights, own...) != nil
}

// position counts the earlier requests that want the same room: one of the two waits for what the other takes.
func (p *pass) position(t *turn) int {
	position := 1
	for _, earlier := range p.turns[:len(p.turns)-1] {
		onNodes := earlier.keepsNodes && (earlier.awaited.meets(t.gains) || t.awaited.meets(earlier.needs))
		if !t.outsize && !t.try && (onNodes || earlier.wantsAny(t.contested)) {
			position++
		}
	}
	return position
}

func (t *turn) wantsAny(accounts []*account) bool {
	return len(accounts) > 0 && !t.outsize && slices.ContainsFunc(t.charges, func(c charge) bool {
		return c.needs(t.Tight) > 0 && slices.Contains(accounts, c.account)
	})
}

// short is what a request lacks or, if it lacks nothing, what it would take from earlier ones.
func (p *pass) short(t *turn) (lacks []cause.Lack) {
	for _, c := range t.lacksQuota {
		lacks = append(lacks, c.lack(c.needs(t.Tight)-c.free, cause.OfQuota))
	}
	for _, short := range t.lacksNodes {
		lacks = append(lacks, p.describe(short)...)
	}
	if len(lacks) > 0 || t.try {
		return merged(lacks)
	}
	lacks = slices.Concat(t.takesOfQuota(), t.takesOfNodes())
	for i := 0; len(lacks) == 0 && i < len(t.unseated); i++ {
		lacks = p.lacks(t.unseated[i], afterSeats)
	}
	for i := range lacks {
		lacks[i].Of = cause.OfLine
	}
	return merged(lacks)
}

func (p *pass) describe(short shortage) []cause.Lack {
	if short.missing == 0 || short.moment.relief.pods != nil || short.of.Priority != 0 || short.of.NeverPreempts || len(short.moment.groups) > 1 {
		return p.lacks(short, afterFlights)
	}
	key := groupKey{short.shape, short.count}
	if _, known := p.described[key]; !known {
		p.described[key] = p.lacks(short, afterFlights)
	}
	return p.described[key]
}

func (t *turn) takesOfQuota() (lacks []cause.Lack) {
	for _, c := range t.behind {
		lacks = append(lacks, c.lack(c.Takes, cause.OfLine))
	}
	return merged(lacks)
}

func (t *turn) takesOfNodes() []cause.Lack {
	if t.intrudes == nil {
		return nil
	}
	at := t.intrudes
	return at.inWholeCards([]cause.Lack{at.term.lack(min(at.count*at.term.on(at.node), t.gain[at.term.column]), cause.OfLine)}, at.node)
}
