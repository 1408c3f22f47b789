package queue

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Kueue decides on the workloads of one release in turn. Each that it admits takes quota from those after it.
type Kueue struct {
	*Ledger
	catalog *catalog
	// now is later than all that the ledger began with, and moves on with each booking.
	now time.Time
	// ownOutside is what the namespace's pods outside the queues still hold.
	ownOutside amounts
}

// New starts from the Workloads that exist, and from what the ClusterQueues report.
func New(api *apiserver.Server) *Kueue {
	k := &Kueue{Ledger: readLedger(api)}
	for _, b := range k.bookings {
		k.now = slices.MaxFunc([]time.Time{k.now, b.created, b.admitted}, time.Time.Compare)
	}
	k.Reread()
	k.countOutside()
	return k
}

// Reread is for after the release has written objects, which may be queues.
func (k *Kueue) Reread() { k.catalog = &catalog{api: k.api, flavors: map[string]Flavor{}} }

// Admit decides on a workload. One that has to wait gets a place in line.
func (k *Kueue) Admit(w *Workload, at Horizon) Decision {
	decision, err := k.admit(w, at)
	if ended, ok := errors.AsType[*Decision](err); ok {
		decision = *ended
	} else if err != nil {
		decision.Gap = &cause.Gap{Reason: cause.QueueNotModelled, Detail: fmt.Sprintf("an object that it cannot read (%v)", err)}
	}
	if decision.Cause == nil || !decision.Cause.Transient {
		k.Release(w.Place)
	}
	return decision
}

func (k *Kueue) admit(w *Workload, at Horizon) (Decision, error) {
	r, err := k.catalog.prepare(w)
	if err != nil {
		return Decision{}, err
	}
	if (attempt{request: r, used: usage{}}).admit() == nil {
		return Decision{}, r.tooLarge()
	}
	if w.Place == nil {
		w.Place = k.newBooking(r)
		k.add(w.Place)
	}
	w.Place.queue, w.Place.priority = r.queue.Name, r.priority
	k.letLendersIn(r)
	k.letOthersIn(r)
	t := attempt{r, k.used[at], func(queue string) []*Booking { return k.admitted(queue, at) }}
	a := t.admit()
	if a == nil || at == Now && k.mustLetOthersGo(r) {
		return Decision{Cause: &cause.Cause{Rule: cause.QueueWaits, Transient: true}}, nil
	}
	for _, victim := range a.victims {
		k.Release(victim)
	}
	b := k.book(r, a)
	object, err := objectOf(b, r, a)
	if err != nil {
		return Decision{}, err
	}
	k.api.Put(object)
	return Decision{Booking: b, Counts: a.counts, Victims: a.victims, Reclaims: k.reclaims(r, a, at), Gap: k.beyondQuota(r, a, at)}, nil
}

func (k *Kueue) newBooking(r *request) *Booking {
	k.now = k.now.Add(time.Second)
	owner := metav1.OwnerReference{APIVersion: r.Owner.Kind.WithVersion("v1").GroupVersion().String(), Kind: r.Owner.Kind.Kind, Name: r.Owner.Name, UID: r.owner.GetUID()}
	name := fmt.Sprintf("%s-%s-%x", strings.ToLower(owner.Kind), owner.Name, uint64(k.now.Unix()))
	return &Booking{
		Namespace: r.Owner.Namespace, name: name, storedAs: name,
		owners: []metav1.OwnerReference{owner}, queue: r.queue.Name, priority: r.priority, created: k.now, admitted: k.now,
	}
}

func (k *Kueue) book(r *request, a *assignment) *Booking {
	b := k.newBooking(r)
	b.taken, b.flavors, b.lasting = a.taken, make([][]string, len(r.PodSets)), !r.Finishes
	for i, d := range r.demands {
		b.flavors[d.set] = append(b.flavors[d.set], a.flavors[i])
	}
	k.add(b)
	return b
}

// Assume books a workload that runs already and whose Workload Berth cannot see, out of what its queue's status counts.
// It returns nil if that queue would not take the workload today.
func (k *Kueue) Assume(w *Workload) *Booking {
	r, err := k.catalog.prepare(w)
	if err != nil || len(w.PodSets) == 0 {
		return nil
	}
	a := attempt{request: r, used: usage{}}.admit()
	if a == nil {
		return nil
	}
	b := k.book(r, a)
	k.see(b)
	return b
}

// AssumeWaiting takes a workload that waits already, and whose Workload Berth cannot see, out of its queue's count.
func (k *Kueue) AssumeWaiting(w *Workload) {
	if r, err := k.catalog.prepare(w); err == nil {
		k.see(&Booking{queue: r.queue.Name})
	}
}

// beyondQuota is what else decides on a workload for which the queue has quota, or nil.
func (k *Kueue) beyondQuota(r *request, a *assignment, at Horizon) *cause.Gap {
	spec, feature := r.queue.Spec, ""
	applies := func(check admissionCheck) bool {
		return len(check.OnFlavors) == 0 || slices.ContainsFunc(a.flavors, func(flavor string) bool { return slices.Contains(check.OnFlavors, flavor) })
	}
	switch {
	case len(spec.Checks) > 0 || slices.ContainsFunc(spec.ChecksStrategy.Checks, applies):
		return &cause.Gap{Reason: cause.QueueHasChecks}
	case len(r.marks()) > 0 || slices.ContainsFunc(a.flavors, func(flavor string) bool { return k.catalog.flavors[flavor].Topology != "" }):
		feature = "topology-aware scheduling"
	case slices.ContainsFunc(r.PodSets, func(set PodSet) bool { return len(set.Template.Spec.ResourceClaims) > 0 }):
		feature = "how Kueue counts the devices of resource claims"
	case r.queue.Status.FairSharing != nil && r.queue.parent != nil && spec.Preemption.Reclaim.isSet() && (at == Later || len(a.victims) > 0):
		feature = "fair sharing, which decides whom they may preempt"
	default:
		return nil
	}
	return &cause.Gap{Reason: cause.QueueNotModelled, Detail: feature}
}

// Start changes a pod of one of a booking's sets, or its template, as Kueue does on admission.
func (k *Kueue) Start(b *Booking, set int, meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	metav1.SetMetaDataAnnotation(meta, snapshot.WorkloadAnnotation, b.name)
	if set < 0 || set >= len(b.flavors) {
		return
	}
	for _, name := range b.flavors[set] {
		// A flavor that is in use cannot be deleted, and one that Berth cannot read adds nothing.
		flavor, _ := k.catalog.flavor(name, "")
		flavor.apply(spec)
	}
}
