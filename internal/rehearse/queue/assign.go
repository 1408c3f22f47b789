package queue

import (
	"cmp"
	"slices"
)

// mode is how a demand gets a flavor's quota, from the worst way to the best.
type mode int

const (
	noFit mode = iota
	// noVictims is quota that the workload has a claim to, but that nobody can be preempted for.
	noVictims
	preempts
	reclaims
	fits
)

// fit is a mode, with how far up its cohorts the queue reaches to borrow.
type fit struct {
	mode
	reach int
}

func (f fungibility) compare(a, b fit) int {
	byMode, byReach := cmp.Compare(a.mode, b.mode), cmp.Compare(b.reach, a.reach)
	if f.Preference == "PreemptionOverBorrowing" && a.mode != noFit && b.mode != noFit {
		return cmp.Or(byReach, byMode)
	}
	return cmp.Or(byMode, byReach)
}

// settlesFor is true of a fit that ends the search for a flavor.
func (f fungibility) settlesFor(found fit) bool {
	const next = "TryNextFlavor"
	mayStop := found.mode == fits || found.mode > noVictims && cmp.Or(f.WhenCanPreempt, next) != next
	return mayStop && (found.reach == 0 || f.WhenCanBorrow != next)
}

// attempt is one try of a request against the quota in use.
type attempt struct {
	*request
	used usage
	// admitted lists the workloads of a ClusterQueue. Without it, nobody is preempted.
	admitted func(queue string) []*Booking
}

// assignment is a flavor for each demand.
type assignment struct {
	counts  []int
	flavors []string
	taken   amounts
	// short are the resources that are free only once the victims are gone.
	short   []flavorResource
	victims []*Booking
}

// admit gives the largest assignment that the queue allows, or nil.
func (t attempt) admit() *assignment {
	if whole := t.assign(t.counts()); whole != nil || len(t.PodSets) != 1 || t.PodSets[0].minCount == 0 {
		return whole
	}
	var best *assignment
	for low, high := t.PodSets[0].minCount, t.PodSets[0].Count-1; low <= high; {
		middle := (low + high) / 2
		if found := t.assign([]int{middle}); found != nil {
			best, low = found, middle+1
		} else {
			high = middle - 1
		}
	}
	return best
}

func (r *request) counts() (counts []int) {
	for _, set := range r.PodSets {
		counts = append(counts, set.Count)
	}
	return counts
}

func (t attempt) assign(counts []int) *assignment {
	a := &assignment{counts: counts, taken: amounts{}}
	for _, d := range t.demands {
		flavor, found := t.choose(d, a)
		if found.mode == noFit {
			return nil
		}
		a.flavors = append(a.flavors, flavor)
		for name, each := range d.each {
			a.taken[flavorResource{flavor, name}] += each * float64(counts[d.set])
		}
	}
	for of, amount := range a.taken {
		if !t.hasRoom(of, amount) {
			a.short = append(a.short, of)
		}
	}
	if len(a.short) > 0 {
		if a.victims = t.victims(a.taken, a.short); a.victims == nil {
			return nil
		}
	}
	return a
}

func (t attempt) hasRoom(of flavorResource, amount float64) bool {
	return amount <= max(0, t.used.room(t.queue, of))
}

// choose goes through a demand's flavors in order. A flavor fits as well as the worst of its resources.
func (t attempt) choose(d demand, a *assignment) (flavor string, best fit) {
	rules := t.queue.Spec.Fungibility
	for _, candidate := range d.flavors {
		var each []fit
		for name, amount := range d.each {
			of := flavorResource{candidate, name}
			each = append(each, t.fitOf(of, a.taken[of]+amount*float64(a.counts[d.set])))
		}
		worst := slices.MinFunc(each, rules.compare)
		if rules.settlesFor(worst) {
			return candidate, worst
		}
		if worst.mode != noFit && rules.compare(worst, best) > 0 {
			flavor, best = candidate, worst
		}
	}
	return flavor, best
}

func (t attempt) fitOf(of flavorResource, amount float64) fit {
	q := t.queue
	if t.hasRoom(of, amount) {
		return fit{fits, t.used.reach(q, of, amount)}
	}
	lender := t.used.lender(q, of, amount)
	hasClaim := amount <= q.capacity(of) || lender != nil && lender.parent != nil || q.Spec.Preemption.Borrow.Policy.isSet()
	if !hasClaim || amount > q.most(of) {
		return fit{}
	}
	victims := t.victims(amounts{of: amount}, []flavorResource{of})
	t.used.count(victims, -1)
	defer t.used.count(victims, 1)
	found := fit{reclaims, t.used.reach(q, of, amount)}
	if victims == nil {
		found.mode = noVictims
	} else if slices.ContainsFunc(victims, func(b *Booking) bool { return b.queue == q.Name }) {
		found.mode = preempts
	}
	return found
}

func (u usage) count(bookings []*Booking, times float64) {
	for _, b := range bookings {
		u.add(b.queue, b.taken, times)
	}
}
