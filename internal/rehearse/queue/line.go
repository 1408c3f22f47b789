package queue

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// line is who waits in a request's ClusterQueue and is tried first.
type line struct {
	seen []*Booking
	// unseen is how many more only the queue's status counts. They may be the elsewhere, whose LocalQueues Berth cannot see.
	unseen    int
	elsewhere []*Booking
}

func (k *Kueue) ahead(r *request) (l line) {
	behind := 0
	for _, b := range k.bookings {
		switch first := b.priority > r.priority || b.priority == r.priority && b.created.Before(r.Place.created); {
		case b.Admitted():
		case b.queue == r.queue.Name && first:
			l.seen = append(l.seen, b)
		case b.queue == "" && first:
			l.elsewhere = append(l.elsewhere, b)
		case b.queue == "":
			behind++
		}
	}
	if rest := k.unseen[r.queue.Name]; rest != nil {
		l.unseen = min(rest.pending, max(len(l.elsewhere), rest.pending-behind))
	}
	return l
}

// letOthersIn admits those ahead of a request for which the release has made room, as it does when it stops its old pods.
func (k *Kueue) letOthersIn(r *request) {
	l := k.ahead(r)
	others := slices.Concat(l.seen, l.elsewhere[:min(len(l.elsewhere), l.unseen)])
	slices.SortStableFunc(others, func(a, b *Booking) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), a.created.Compare(b.created))
	})
	for _, b := range others {
		if taken := roomFor(b.wants, r.queue, k.used[Now]); taken != nil && roomFor(b.wants, r.queue, k.initial) == nil {
			k.letIn(b, r.queue, taken)
		}
	}
}

// letLendersIn gives what the release has stopped borrowing to those who wait for it in their own queue. Kueue serves them before any borrower.
func (k *Kueue) letLendersIn(r *request) {
	for _, q := range r.queue.root().queues() {
		for _, b := range k.bookings {
			rest := k.unseen[q.Name]
			if waitsThere := b.queue == q.Name || b.queue == "" && rest != nil && rest.pending > 0; q == r.queue || b.Admitted() || !waitsThere {
				continue
			}
			taken, after := roomFor(b.wants, q, k.used[Now]), usage{}
			after.add(q.Name, k.used[Now][q.Name], 1)
			after.add(q.Name, taken, 1)
			if taken != nil && roomFor(b.wants, q, k.initial) == nil && !after.borrowsAny(q, slices.Collect(maps.Keys(taken))) {
				k.letIn(b, q, taken)
			}
		}
	}
}

func (k *Kueue) letIn(b *Booking, q *node, taken amounts) {
	if b.queue == "" {
		b.queue = q.Name
		k.see(b)
	}
	b.taken = taken
	k.count(b, 1)
}

// roomFor gives requests the first flavors with room, whatever their pods' choice of nodes. It is nil if there are none.
func roomFor(wants corev1.ResourceList, q *node, used usage) amounts {
	r := &request{Workload: &Workload{PodSets: []PodSet{{}}}, queue: q}
	for _, group := range q.Spec.Groups {
		d := demand{each: amountsOf(wants, group.Covered)}
		for _, flavor := range group.Flavors {
			d.flavors = append(d.flavors, flavor.Name)
		}
		if len(d.each) > 0 {
			r.demands = append(r.demands, d)
		}
	}
	if a := (attempt{request: r, used: used}).assign([]int{1}); a != nil {
		return a.taken
	}
	return nil
}

func (k *Kueue) mustLetOthersGo(r *request) bool {
	if r.queue.Spec.Strategy != "StrictFIFO" {
		return false
	}
	l := k.ahead(r)
	return len(l.seen)+l.unseen > 0
}
