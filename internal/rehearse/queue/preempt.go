package queue

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/utils/ptr"
)

// rank is the order in which kinds of candidates are preempted.
type rank int

const (
	// owed candidates borrow quota that belongs to the preemptor's side of the tree.
	owed rank = iota
	// rival candidates borrow, as the preemptor would.
	rival
	sameQueue
)

// candidate is a workload that may be preempted.
type candidate struct {
	*Booking
	rank
	// home is its ClusterQueue, and shared the lowest cohort that holds the preemptor's too.
	home, shared *node
}

// victims is a set of workloads without which the amounts fit, and of which none can be spared. It is nil if there is none.
func (t attempt) victims(wanted amounts, short []flavorResource) []*Booking {
	candidates := t.candidates(wanted, short)
	if len(candidates) == 0 {
		return nil
	}
	atQuota := slices.ContainsFunc(short, func(of flavorResource) bool { return t.used.used(t.queue, of) >= t.queue.capacity(of) })
	borrowing := []bool{true, false}
	switch mayNotBorrow := !t.queue.Spec.Preemption.Borrow.Policy.isSet(); {
	case candidates[0].rank == sameQueue, mayNotBorrow && atQuota:
		borrowing = []bool{true}
	case mayNotBorrow && candidates[0].rank == rival:
		borrowing = []bool{false, true}
	}
	for _, borrows := range borrowing {
		if victims := t.pick(candidates, wanted, short, borrows); victims != nil {
			return victims
		}
	}
	return nil
}

// pick takes candidates until the amounts fit, and then gives back those that it did not need.
func (t attempt) pick(candidates []candidate, wanted amounts, short []flavorResource, borrows bool) (victims []*Booking) {
	enough := func() bool {
		for of, amount := range wanted {
			if !t.hasRoom(of, amount) || !borrows && t.used.lender(t.queue, of, amount) != t.queue {
				return false
			}
		}
		return true
	}
	for _, c := range candidates {
		if enough() {
			break
		}
		if t.mayTake(c, short, borrows) {
			victims = append(victims, c.Booking)
			t.used.add(c.queue, c.taken, -1)
		}
	}
	if !enough() {
		t.used.count(victims, 1)
		return nil
	}
	for i := len(victims) - 2; i >= 0; i-- {
		if t.used.count(victims[i:i+1], 1); enough() {
			victims = slices.Delete(victims, i, i+1)
		} else {
			t.used.count(victims[i:i+1], -1)
		}
	}
	t.used.count(victims, 1)
	return victims
}

// mayTake lets a preemptor that borrows take a rival only as far as borrowWithinCohort allows.
func (t attempt) mayTake(c candidate, short []flavorResource, borrows bool) bool {
	rule := t.queue.Spec.Preemption.Borrow
	outranked := rule.Policy.isSet() && c.priority < t.priority && c.priority <= ptr.Deref(rule.Threshold, c.priority)
	return (c.rank != rival || !borrows || outranked) && t.stillBorrows(c, short)
}

// stillBorrows is false once another queue, or a cohort above it, is within its own quota.
func (t attempt) stillBorrows(c candidate, short []flavorResource) bool {
	for n := c.home; n != c.shared; n = n.parent {
		if !t.used.borrowsAny(n, short) {
			return false
		}
	}
	return true
}

// candidates are in the order of preemption: other queues' first, then by priority, then the newest.
func (t attempt) candidates(wanted amounts, short []flavorResource) (all []candidate) {
	rules := t.queue.Spec.Preemption
	collect := func(allowed policy, c candidate) {
		if !allowed.isSet() || t.admitted == nil || !t.stillBorrows(c, short) {
			return
		}
		for _, c.Booking = range t.admitted(c.home.Name) {
			if c.usesAny(short) && t.outranks(c.Booking, allowed) {
				all = append(all, c)
			}
		}
	}
	collect(rules.WithinQueue, candidate{rank: sameQueue, home: t.queue, shared: t.queue})
	others, rest := rival, maps.Clone(wanted)
	for below := t.queue; below.parent != nil; below = below.parent {
		within := true
		for of, amount := range rest {
			within = within && t.used.lender(below, of, amount) == below
			rest[of] = max(0, amount-t.used.keptFree(below, of))
		}
		if within {
			others = owed
		}
		for _, sibling := range slices.DeleteFunc(slices.Clone(below.parent.children), func(n *node) bool { return n == below }) {
			for _, home := range sibling.queues() {
				collect(rules.Reclaim, candidate{rank: others, home: home, shared: below.parent})
			}
		}
	}
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.priority, b.priority), b.admitted.Compare(a.admitted))
	})
	return all
}

func (t attempt) outranks(b *Booking, allowed policy) bool {
	newer := t.Place != nil && b.priority == t.priority && b.created.After(t.Place.created)
	return allowed == "Any" || b.priority < t.priority || allowed == "LowerOrNewerEqualPriority" && newer
}
