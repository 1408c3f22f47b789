package queue

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ahead are those that wait in a request's ClusterQueue and are tried first, and how many more only its status counts.
func (k *Kueue) ahead(r *request) (seen []*Booking, unseen int) {
	// Those in LocalQueues that Berth cannot see may be the ones that the status counts.
	unplaced, unplacedFirst := 0, 0
	for _, b := range k.bookings {
		switch first := b.priority > r.priority || b.priority == r.priority && b.created.Before(r.Place.created); {
		case b.Admitted():
		case b.queue == r.queue.Name && first:
			seen = append(seen, b)
		case b.queue == "":
			if unplaced++; first {
				unplacedFirst++
			}
		}
	}
	if rest := k.unseen[r.queue.Name]; rest != nil {
		unseen = min(rest.pending, unplacedFirst+max(0, rest.pending-unplaced))
	}
	return seen, unseen
}

// letOthersIn admits those ahead of a request for which the release has made room, as it does when it stops its old pods.
func (k *Kueue) letOthersIn(r *request) {
	seen, _ := k.ahead(r)
	slices.SortStableFunc(seen, func(a, b *Booking) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), a.created.Compare(b.created))
	})
	for _, b := range seen {
		if taken := roomFor(b.wants, r.queue, k.used[Now]); taken != nil && roomFor(b.wants, r.queue, k.initial) == nil {
			b.taken = taken
			k.count(b, 1)
		}
	}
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
	seen, unseen := k.ahead(r)
	return len(seen)+unseen > 0
}
