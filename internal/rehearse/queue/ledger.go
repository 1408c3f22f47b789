package queue

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Ledger is who holds the queues' quota, and who waits for it. It is made from the Workloads that Berth can
// see. Whatever a ClusterQueue's status counts beyond those is held by workloads that it cannot.
type Ledger struct {
	api      *apiserver.Server
	bookings []*Booking
	used     [Later + 1]usage
	// initial is the usage before the release.
	initial usage
	unseen  map[string]*unseen
	// Version changes whenever quota is given back.
	Version int
}

// unseen is what only a ClusterQueue's status tells.
type unseen struct {
	taken              amounts
	reserving, pending int
}

func readLedger(api *apiserver.Server) *Ledger {
	l := &Ledger{api: api, used: [...]usage{{}, {}}, initial: usage{}, unseen: map[string]*unseen{}}
	for _, object := range api.Snapshot().List(snapshot.ClusterQueue, "") {
		if q, err := snapshot.As[quotaObject](object); err == nil {
			l.unseen[q.Name] = &unseen{taken: amounts{}, reserving: q.Status.Reserving, pending: q.Status.Pending}
			for _, flavor := range q.Status.Reserved {
				for _, reserved := range flavor.Resources {
					l.unseen[q.Name].taken[flavorResource{flavor.Name, reserved.Name}] = amountOf(reserved.Name, reserved.Total)
				}
			}
			l.used[Now].add(q.Name, l.unseen[q.Name].taken, 1)
		}
	}
	// The status is of the snapshot's moment, and earlier releases may have added or ended workloads since.
	read := map[*unstructured.Unstructured]*Booking{}
	for _, object := range api.Snapshot().List(snapshot.Workload, "") {
		if read[object] = l.read(object); read[object] != nil {
			l.see(read[object])
		}
	}
	for _, object := range api.List(snapshot.Workload, "") {
		b, known := read[object]
		if !known {
			b = l.read(object)
		}
		if b != nil {
			l.add(b)
		}
	}
	for queue, taken := range l.used[Now] {
		l.initial.add(queue, taken, 1)
	}
	return l
}

// read leaves a Workload that it cannot read to its queue's status.
func (l *Ledger) read(object *unstructured.Unstructured) *Booking {
	typed, err := snapshot.As[workloadObject](object)
	if err != nil {
		return nil
	}
	b := typed.booking()
	if local := l.api.Get(snapshot.LocalQueue, typed.Namespace, typed.Spec.QueueName); b != nil && !b.Admitted() && local != nil {
		b.queue, _ = valueAt(local, "spec.clusterQueue").(string)
	}
	return b
}

// see takes a booking out of what only the status tells.
func (l *Ledger) see(b *Booking) {
	rest := l.unseen[b.queue]
	switch {
	case rest == nil:
	case !b.Admitted():
		rest.pending = max(0, rest.pending-1)
	default:
		rest.reserving = max(0, rest.reserving-1)
		for of, amount := range b.taken {
			amount = min(amount, rest.taken[of])
			rest.taken[of] -= amount
			l.used[Now][b.queue][of] -= amount
		}
	}
}

func (l *Ledger) add(b *Booking) {
	l.bookings = append(l.bookings, b)
	l.count(b, 1)
}

func (l *Ledger) count(b *Booking, times float64) {
	if l.used[Now].add(b.queue, b.taken, times); b.lasting {
		l.used[Later].add(b.queue, b.taken, times)
	}
}

// Release ends a booking. It passes over nil, and one that has ended already.
func (l *Ledger) Release(b *Booking) {
	if i := slices.Index(l.bookings, b); i >= 0 {
		l.bookings = slices.Delete(l.bookings, i, i+1)
		l.count(b, -1)
		l.api.Delete(snapshot.Workload, b.Namespace, b.storedAs)
		l.Version++
	}
}

// SetLasting says whether a booking is that of one of the release's workloads that keep running.
func (l *Ledger) SetLasting(b *Booking, lasting bool) {
	if b.lasting != lasting && slices.Contains(l.bookings, b) {
		l.count(b, -1)
		b.lasting = lasting
		l.count(b, 1)
	}
}

// Collect ends the bookings of a namespace whose owners have been deleted, or made anew.
func (l *Ledger) Collect(namespace string) {
	for _, b := range slices.Clone(l.bookings) {
		exists := func(owner metav1.OwnerReference) bool {
			ref := b.refTo(owner)
			if object := l.api.Get(ref.Kind, namespace, ref.Name); object != nil {
				return owner.UID == "" || object.GetUID() == "" || object.GetUID() == owner.UID
			}
			// An owner that the snapshot never held is only unknown.
			return l.api.Snapshot().Get(ref.Kind, namespace, ref.Name) == nil && l.api.Snapshot().Get(snapshot.Workload, namespace, b.storedAs) != nil
		}
		if b.Namespace == namespace && !b.lasting && !b.inFlight && len(b.owners) > 0 && !slices.ContainsFunc(b.owners, exists) {
			l.Release(b)
		}
	}
}

// Of finds the booking of an object, or returns nil.
func (l *Ledger) Of(object cause.Ref) *Booking {
	return l.find(object.Namespace, func(b *Booking) bool {
		return slices.ContainsFunc(b.owners, func(owner metav1.OwnerReference) bool { return b.refTo(owner) == object })
	})
}

// OfPod finds the booking of a pod or of its group, or returns nil.
func (l *Ledger) OfPod(pod *corev1.Pod) *Booking {
	return l.find(pod.Namespace, func(b *Booking) bool { return b.Runs(pod) })
}

func (l *Ledger) find(namespace string, matches func(*Booking) bool) *Booking {
	if i := slices.IndexFunc(l.bookings, func(b *Booking) bool { return b.Namespace == namespace && matches(b) }); i >= 0 {
		return l.bookings[i]
	}
	return nil
}

// admitted are the bookings that count in a ClusterQueue at a horizon.
func (l *Ledger) admitted(queue string, at Horizon) (all []*Booking) {
	for _, b := range l.bookings {
		if b.queue == queue && b.Admitted() && (at == Now || b.lasting) {
			all = append(all, b)
		}
	}
	return all
}
