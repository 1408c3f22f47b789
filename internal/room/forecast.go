package room

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/workload"
)

// mostExpiries bounds the times that a forecast looks ahead, each of which costs a pass.
const mostExpiries = 16

// Expiry is when an instance will be stopped.
type Expiry struct {
	Namespace, Release string
	At                 time.Time
	// Pods are the names of its pods. Nil stands for those that name the release themselves.
	Pods []string
}

// Forecast is Order with the times at which expiries make room. It takes all that starts to run for ever, so room may come sooner.
func Forecast(c Cluster, line []Want, expiries []Expiry) []Standing {
	if len(line) == 0 {
		return nil
	}
	f := &forecast{queue: newLine(c, line), waiting: map[*entry]*Standing{}, shortOfQuota: map[string]bool{}}
	standings, own := f.standings(), map[[2]string]*entry{}
	for i, e := range f.entries {
		if !e.outsize {
			f.await(e, &standings[i])
			own[[2]string{e.Namespace, e.Release}] = e
		}
	}
	if f.flights = (seats{}); len(expiries) > 0 {
		f.start(time.Time{})
	}
	expiries = slices.SortedStableFunc(slices.Values(expiries), func(a, b Expiry) int { return a.At.Compare(b.At) })
	for looked := 0; len(expiries) > 0 && len(f.waiting) > 0 && looked < mostExpiries; {
		at, pods := expiries[0].At, []bound(nil)
		for ; len(expiries) > 0 && expiries[0].At.Equal(at); expiries = expiries[1:] {
			pods = append(pods, f.podsEndedBy(expiries[0])...)
			// A stop ends the wait of the instance's own upgrade.
			delete(f.waiting, own[[2]string{expiries[0].Namespace, expiries[0].Release}])
		}
		helps := f.holdScarce(pods) && f.noteReturns(pods, at)
		if f.end(pods); helps {
			f.start(at)
			looked++
		}
	}
	return standings
}

// forecast plays the line into the future.
type forecast struct {
	*queue
	waiting map[*entry]*Standing
	// scarce and shortOfQuota are what any request is short of, so that most expiries cost next to nothing.
	scarce       area
	shortOfQuota map[string]bool
}

func (f *forecast) await(e *entry, standing *Standing) {
	f.waiting[e] = standing
	for _, short := range standing.Short {
		if slices.ContainsFunc(e.charges, func(c charge) bool { return c.Resource == short.Resource }) {
			f.shortOfQuota[e.Namespace] = true
		}
		for _, g := range e.takes.groups {
			for _, t := range g.terms {
				if t.shown == short.Resource {
					f.scarce.add(t.column, g.nodes)
				}
			}
		}
	}
}

func (f *forecast) holdScarce(pods []bound) bool {
	return slices.ContainsFunc(pods, func(pod bound) bool {
		return f.shortOfQuota[pod.GetPod().Namespace] || slices.ContainsFunc(f.scarce, func(p patch) bool {
			return p.nodes.has(pod.node) && f.amount(p.column, pod.node, pod) > 0
		})
	})
}

func (f *forecast) podsEndedBy(expiry Expiry) []bound {
	return slices.DeleteFunc(slices.Clone(f.podsOf(expiry.Namespace)), func(pod bound) bool {
		if expiry.Pods == nil {
			return f.ended[pod.GetPod()] || workload.NamedRelease(pod.GetPod()) != expiry.Release
		}
		return f.ended[pod.GetPod()] || !slices.Contains(expiry.Pods, pod.GetPod().Name)
	})
}

// start lets those requests take their room that can. That may let others follow, which they held up.
func (f *forecast) start(at time.Time) {
	for again := true; again; {
		p, started := f.newPass(), []*turn(nil)
		again = false
		for _, e := range f.entries {
			if f.waiting[e] == nil {
				continue
			}
			t := p.judge(e)
			if p.keep(t); t.ready {
				started = append(started, t)
			} else if len(started) > 0 && t.lacksQuota == nil && t.lacksNodes == nil {
				again = true
			}
		}
		for _, t := range started {
			f.waiting[t.entry].RoomAt = at
			delete(f.waiting, t.entry)
			for cell, amount := range t.setAside {
				cell.flying[cell.node] += amount
			}
			for _, c := range t.charges {
				c.free -= c.Takes
			}
		}
	}
}

// end takes pods off their nodes and their quotas. A quota with scopes may not have counted them.
func (f *forecast) end(pods []bound) {
	clear(f.ledger.yields)
	for _, pod := range pods {
		for _, c := range f.columns {
			c.free[pod.node] += f.amount(c, pod.node, pod)
			for _, yields := range c.yields {
				yields[pod.node] = yield{}
			}
		}
		for id, a := range f.ledger.accounts {
			if a != nil && !a.scoped && id.namespace == pod.GetPod().Namespace {
				a.free += f.ledger.usage(pod, id.Resource)
			}
		}
		f.ended[pod.GetPod()] = true
	}
	for _, sh := range f.shapes {
		for i := 0; sh.takesPieces() && i < len(sh.spots); i++ {
			if n := sh.spots[i].node; slices.ContainsFunc(pods, func(pod bound) bool { return pod.node == n }) {
				sh.spots[i].pieces = f.pieces(sh, n, f.hasEnded)
			}
		}
	}
}

// noteReturns tells each request what some pods give back of what is short for it, and reports whether that is anything.
func (f *forecast) noteReturns(pods []bound, at time.Time) (helps bool) {
	for e, standing := range f.waiting {
		var told []corev1.ResourceName
		for _, short := range standing.Short {
			if slices.Contains(told, short.Resource) {
				continue
			}
			if amount := f.returned(e, short, pods); amount > 0 {
				back := cause.Return{Resource: short.Resource, Amount: held.Quantity(short.Resource, amount), At: at}
				told, standing.ComesBack, helps = append(told, short.Resource), append(standing.ComesBack, back), true
			}
		}
	}
	return helps
}

// returned is what some pods give back of what is short: of a key of the request's quota, or on the nodes that it could use.
func (f *forecast) returned(e *entry, short cause.Lack, pods []bound) (amount int64) {
	key := slices.IndexFunc(e.charges, func(c charge) bool { return c.Resource == short.Resource })
	if key < 0 || short.Of == cause.OfNodes {
		for _, g := range e.takes.groups {
			amount = max(amount, f.returnedTo(g, short.Resource, pods))
		}
		return amount
	}
	for _, pod := range pods {
		if pod.GetPod().Namespace == e.Namespace && !e.charges[key].scoped {
			amount += f.ledger.usage(pod, short.Resource)
		}
	}
	return amount
}

func (f *forecast) returnedTo(g group, name corev1.ResourceName, pods []bound) (amount int64) {
	for _, t := range g.terms {
		var sum int64
		for _, pod := range pods {
			if t.shown == name && g.nodes.has(pod.node) && t.on(pod.node) > 0 {
				sum += f.held(g, t.column, pod)
			}
		}
		if strings.HasPrefix(string(t.name), devicesPrefix) {
			sum /= wholeDevice
		}
		amount += sum
	}
	return amount
}

// held counts for a group that wants whole cards only those that a pod has to itself.
func (f *forecast) held(g group, c *column, pod bound) (amount int64) {
	if c.name != gpu.Count || g.Shares == nil || !g.Shares.Whole() || !f.cards.shared(pod.node) {
		return f.amount(c, pod.node, pod)
	}
	for _, card := range f.cards.without(pod.node, f.hasEnded) {
		if share, holds := f.cards.sharesOf(pod.GetPod())[card.ID]; holds && share.Slots == card.Used.Slots {
			amount++
		}
	}
	return amount
}
