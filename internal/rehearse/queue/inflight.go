package queue

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-sh/berth/internal/snapshot"
)

// Hold books the accelerators of operations in flight, given the stand-ins for their pods by namespace. It can do so
// for a namespace that has a ClusterQueue of its own in a cohort. They are the newest workloads, so an owner preempts them first.
func (k *Kueue) Hold(standIns map[string][]*corev1.Pod) {
	for _, namespace := range slices.Sorted(maps.Keys(standIns)) {
		q := k.queueOf(namespace)
		if q == nil {
			continue
		}
		booked := k.unplaced(q, namespace)
		for _, pod := range standIns[namespace] {
			taken := q.inFirstFlavors(pod)
			if isWithin(taken, booked) {
				booked.add(taken, -1) // Kueue has admitted it already.
				continue
			}
			k.now = k.now.Add(time.Second)
			k.add(&Booking{
				Namespace: pod.Namespace, owners: []metav1.OwnerReference{{APIVersion: "v1", Kind: snapshot.Pod.Kind, Name: pod.Name}},
				queue: q.Name, created: k.now, admitted: k.now, taken: taken, inFlight: true,
			})
			k.initial.add(q.Name, taken, 1)
		}
	}
}

// queueOf is the ClusterQueue in a cohort that serves a namespace and no other, or nil.
func (k *Kueue) queueOf(namespace string) *node {
	for _, object := range k.api.List(snapshot.ClusterQueue, "") {
		if q := k.inCohort(object.GetName()); q != nil && q.Spec.NamespaceSelector != nil && q.Spec.NamespaceSelector.MatchLabels[corev1.LabelMetadataName] == namespace {
			return q
		}
	}
	return nil
}

// unplaced is what a namespace's queue counts beyond its pods on the nodes.
func (k *Kueue) unplaced(q *node, namespace string) amounts {
	left := amounts{}
	left.add(k.used[Now][q.Name], 1)
	for pod := range k.api.Snapshot().BoundPods() {
		if pod.Namespace == namespace {
			left.add(q.inFirstFlavors(pod), -1)
		}
	}
	return left
}

// inFirstFlavors is a pod's accelerators, each in the first flavor that the queue has for it.
func (n *node) inFirstFlavors(pod *corev1.Pod) amounts {
	taken, requests := amounts{}, resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	for _, group := range n.Spec.Groups {
		for name, amount := range amountsOf(requests, group.Covered) {
			if len(group.Flavors) > 0 {
				taken[flavorResource{group.Flavors[0].Name, name}] = amount
			}
		}
	}
	return taken.accelerators()
}

func isWithin(part, whole amounts) bool {
	for of, amount := range part {
		if amount > whole[of] {
			return false
		}
	}
	return true
}
