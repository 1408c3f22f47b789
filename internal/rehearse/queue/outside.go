package queue

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/snapshot"
)

// Berth's server lowers the quotas of its cohort by the cards of pods that Kueue did not admit, and raises them again when
// those end. The model takes the quotas as they will be then, and those cards as in use.
const (
	// ownCohortLabel is on the objects that the server writes.
	ownCohortLabel = "berth.sh/cohort"
	// admittedLabel is on each pod that Kueue has let start.
	admittedLabel = Prefix + "podset"
)

// annotated reads an annotation that has amounts by resource.
func (n *node) annotated(key string) amounts {
	var list corev1.ResourceList
	if n.Annotations[key] == "" || json.Unmarshal([]byte(n.Annotations[key]), &list) != nil {
		return nil
	}
	found := amounts{}
	for of := range n.quotas {
		if amount, has := list[of.name]; has {
			found[of] = amountOf(of.name, amount)
		}
	}
	return found
}

// restoreQuotas is for a cohort. A namespace's own pods outside the queues count against its guarantee first.
func (n *node) restoreQuotas() {
	if n.outside = n.annotated(snapshot.OutsideAnnotation); n.outside == nil {
		return
	}
	for _, q := range n.queues() {
		q.outside = amounts{}
		guaranteed := q.annotated(snapshot.GuaranteedAnnotation)
		for of, held := range q.annotated(snapshot.OutsideAnnotation) {
			q.outside[of] = max(0, min(held, guaranteed[of]-q.capacity(of), n.outside[of]))
		}
		n.outside.add(q.outside, -1)
		q.raiseQuotas()
	}
	n.raiseQuotas()
}

// raiseQuotas leaves the ceiling where it is.
func (n *node) raiseQuotas() {
	for of, amount := range n.outside {
		q := n.quotas[of]
		if q.Nominal = quantityOf(of.name, amountOf(of.name, q.Nominal)+amount); q.Borrowing != nil {
			q.Borrowing = new(quantityOf(of.name, amountOf(of.name, *q.Borrowing)-amount))
		}
		if amount > 0 {
			n.quotas[of] = q
		}
	}
}

// account is the key of a node's own use. A cohort has none but that of pods outside the queues.
func (n *node) account() string {
	if n.isCohort {
		return "/" + n.Name
	}
	return n.Name
}

// countOutside takes the cards of the pods outside the queues as in use until others have finished.
func (k *Kueue) countOutside() {
	q := k.outsideQueue()
	if q == nil {
		return
	}
	for _, n := range append(q.parent.queues(), q.parent) {
		k.used[Now].add(n.account(), n.outside, 1)
		k.initial.add(n.account(), n.outside, 1)
	}
	k.ownOutside = q.annotated(snapshot.OutsideAnnotation)
}

// outsideQueue is the release's ClusterQueue, if pods outside the queues hold cards of its cohort.
func (k *Kueue) outsideQueue() *node {
	for _, cohort := range k.api.List(snapshot.Cohort, "") {
		if cohort.GetAnnotations()[snapshot.OutsideAnnotation] == "" {
			continue
		}
		if q := k.queueOf(k.api.Namespace()); q != nil && q.parent.Name == cohort.GetName() {
			return q
		}
	}
	return nil
}

// FollowOutside gives back the cards of the namespace's pods outside the queues that have ended, as an upgrade's old pods do.
func (k *Kueue) FollowOutside(bound func(namespace string) []*corev1.Pod) {
	if len(k.ownOutside) == 0 {
		return
	}
	q, left := k.outsideQueue(), amounts{}
	if q == nil {
		return
	}
	for _, pod := range bound(k.api.Namespace()) {
		if pod.Labels[admittedLabel] == "" && workloadName(pod) == "" && pod.DeletionTimestamp == nil && k.OfPod(pod) == nil {
			left.add(q.inFirstFlavors(pod), 1)
		}
	}
	for of, before := range k.ownOutside {
		if after := left[of]; after < before {
			own := min(before, q.outside[of]) - min(after, q.outside[of])
			k.used[Now].add(q.account(), amounts{of: own}, -1)
			k.used[Now].add(q.parent.account(), amounts{of: before - after - own}, -1)
			k.ownOutside[of] = after
			k.Version++
		}
	}
}

// OnlyPasses is true of a booking in the server's own cohort that holds nothing of which anyone is guaranteed a part.
// Its queue has more of all else than any cluster, so it is no place to wait for a node.
func (k *Kueue) OnlyPasses(b *Booking) bool {
	q := k.inCohort(b.queue)
	return q != nil && q.Labels[ownCohortLabel] != "" && !slices.ContainsFunc(b.taken.resources(), func(of flavorResource) bool {
		_, scarce := q.parent.quotas[of]
		return scarce
	})
}

// resources are those of which there is some.
func (a amounts) resources() (found []flavorResource) {
	for of, amount := range a {
		if amount > 0 {
			found = append(found, of)
		}
	}
	return found
}
