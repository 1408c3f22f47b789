package queue

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/snapshot"
)

func isAccelerator(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && (grant.IsCard(string(name)) || grant.IsShare(string(name)))
}

// accelerators leaves out all other resources.
func (a amounts) accelerators() amounts {
	kept := maps.Clone(a)
	maps.DeleteFunc(kept, func(of flavorResource, amount float64) bool { return amount <= 0 || !isAccelerator(of.name) })
	return kept
}

// Loan is an amount of accelerators that one ClusterQueue borrows or takes back. The zero value is none.
type Loan struct {
	queue  *node
	amount amounts
	// used is all that the queue has admitted then.
	used amounts
}

// IsZero is true of no loan.
func (l Loan) IsZero() bool { return len(l.amount) == 0 }

// Exceeds is true of a loan that is larger than another.
func (l Loan) Exceeds(other Loan) bool { return l.total() > other.total() }

func (l Loan) total() (sum float64) {
	for _, amount := range l.amount {
		sum += amount
	}
	return sum
}

// Concerns reports whether a booking holds some of what is on loan, so that Kueue may pick it.
func (l Loan) Concerns(b *Booking) bool {
	return b.queue == l.queue.Name && b.usesAny(l.amount.resources())
}

// Explain puts the loan, and where its queue stands, into a cause.
func (l Loan) Explain(c cause.Cause) cause.Cause {
	c.Related = l.queue.ref()
	for _, name := range l.names() {
		c = c.With(amountNote(cause.LoanOf, name, l.amount.of(name)))
		if l.used != nil {
			c = c.With(l.queue.standing(name, l.used)...)
		}
	}
	return c
}

// Fields are where a workload asks for what is on loan.
func (l Loan) Fields(w *Workload) (fields []string) {
	for _, set := range w.PodSets {
		for _, name := range l.names() {
			fields = append(fields, set.fields(name)...)
		}
	}
	return fields
}

func (l Loan) names() (names []corev1.ResourceName) {
	for of := range l.amount {
		names = append(names, of.name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// of adds up a resource in all flavors.
func (a amounts) of(name corev1.ResourceName) (sum float64) {
	for of, amount := range a {
		if of.name == name {
			sum += amount
		}
	}
	return sum
}

func amountNote(topic cause.Topic, name corev1.ResourceName, amount float64) cause.Note {
	return cause.Note{Topic: topic, Detail: string(name), Amount: quantityOf(name, amount)}
}

// SharesAccelerators is true of a booking that holds accelerators in a cohort. It takes nil.
func (k *Kueue) SharesAccelerators(b *Booking) bool {
	return b != nil && len(b.taken.accelerators()) > 0 && k.inCohort(b.queue) != nil
}

// inCohort is nil for a ClusterQueue that is in none, or whose cohort Berth cannot see.
func (k *Kueue) inCohort(name string) *node {
	if !k.api.Knows(snapshot.ClusterQueue, "") || !k.api.Knows(snapshot.Cohort, "") || k.catalog.readTrees() != nil {
		return nil
	}
	if q := k.catalog.queues[name]; q != nil && q.parent != nil {
		return q
	}
	return nil
}

// Borrowed is how much of what some bookings hold an owner could take back. Kueue borrows by queue and not by
// workload: while a queue is over its nominal quota, it may pick any workload that holds the resource.
func (k *Kueue) Borrowed(bookings []*Booking) (largest Loan) {
	own := usage{}
	own.count(bookings, 1)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		q := k.inCohort(name)
		if q == nil {
			continue
		}
		loan := Loan{queue: q, amount: amounts{}, used: maps.Clone(k.used[Now][name])}
		for of, held := range own[name].accelerators() {
			if loan.used[of] > q.most(of) {
				loan.used[of] = held // They are admitted only once the queue's other workloads have ended.
			}
			if over := loan.used[of] - q.capacity(of); over > 0 && q.mayLose(of) {
				loan.amount[of] = min(held, over)
			}
		}
		if loan.Exceeds(largest) {
			largest = loan
		}
	}
	return largest
}

// mayLose is true if another queue of the cohort may preempt for a resource: one that has lent it, or that preempts in order to borrow.
func (n *node) mayLose(of flavorResource) bool {
	return slices.ContainsFunc(n.root().queues(), func(other *node) bool {
		rules := other.Spec.Preemption
		owns := other.capacity(of) > other.kept(of) || other.parent != n.parent && other.parent.parent != nil && other.parent.capacity(of) > 0
		_, covers := other.quotas[of]
		return other != n && covers && rules.Reclaim.isSet() && (owns || rules.Borrow.Policy.isSet())
	})
}

// reclaims is true of an admission that stays within its queue's nominal quota, and whose victims are all other queues'.
func (k *Kueue) reclaims(r *request, a *assignment, at Horizon) bool {
	isOwn := func(b *Booking) bool { return b.queue == r.queue.Name }
	return len(a.victims) > 0 && !slices.ContainsFunc(a.victims, isOwn) && !k.used[at].borrowsAny(r.queue, a.short)
}

// TakenBack is how much of what some borrowers held is in use again. A victim may have held more than was needed.
func (k *Kueue) TakenBack(by *Booking, victims []*Booking) Loan {
	loan := Loan{queue: k.inCohort(by.queue), amount: amounts{}}
	if loan.queue == nil {
		return Loan{}
	}
	freed := amounts{}
	for _, victim := range victims {
		freed.add(victim.taken.accelerators(), 1)
	}
	for of, amount := range freed {
		if amount -= max(0, k.used[Now].room(loan.queue.root(), of)); amount > 0 {
			loan.amount[of] = amount
		}
	}
	return loan
}

// standing tells a queue's guarantee and ceiling of a resource, in all flavors, and its use unless that is nil.
func (n *node) standing(name corev1.ResourceName, used amounts) []cause.Note {
	guarantee, ceiling, limited := 0.0, 0.0, true
	for of, q := range n.quotas {
		if of.name != name {
			continue
		}
		if guarantee, limited = guarantee+n.capacity(of), limited && q.Borrowing != nil; limited {
			ceiling += n.capacity(of) + amountOf(name, *q.Borrowing)
		}
	}
	notes := []cause.Note{amountNote(cause.QueueGuarantee, name, guarantee)}
	if limited && ceiling > guarantee {
		notes = append(notes, amountNote(cause.QueueCeiling, name, ceiling))
	}
	if used != nil {
		notes = append(notes, amountNote(cause.QueueUse, name, used.of(name)))
	}
	return notes
}

// standing tells where a queue in a cohort stands with the accelerators that are short.
func (s *shortage) standing(used amounts) (notes []cause.Note) {
	for _, of := range s.resources() {
		if s.queue.parent == nil || !isAccelerator(of.name) {
			continue
		}
		notes = append(notes, s.queue.standing(of.name, used)...)
		wanted := used[of]
		for _, d := range s.demands {
			wanted += s.total(d, of.name)
		}
		if used != nil && wanted > s.queue.capacity(of) && wanted <= s.queue.most(of) {
			notes = append(notes, cause.Note{Topic: cause.NoneToBorrow, Detail: string(of.name)})
		}
	}
	return notes
}
