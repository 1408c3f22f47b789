package accelerator

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/grant"
)

// Holder is a pod that holds accelerators.
type Holder struct {
	Namespace string
	// Pod is nil for a ResourceClaim that has its devices, and that no pod on a node uses.
	Pod     *corev1.Pod
	Amounts Amounts
	// Devices counts the cards, slices and replicas that the pod can use, each as one however many pods share it.
	Devices int
}

// Holders are those of every namespace, among the unfinished pods on nodes.
func (in *Inventory) Holders() []Holder {
	return in.HoldersAmong(slices.Collect(in.snap.BoundPods()), in.devices().allocated)
}

// HoldersAmong is for pods on nodes, and claims, that are not the snapshot's. A claim is divided evenly between
// the pods that it is reserved for, so that it counts once.
func (in *Inventory) HoldersAmong(pods []*corev1.Pod, claims []*resourcev1.ResourceClaim) (holders []Holder) {
	claimed, classes := map[types.UID]Amounts{}, map[types.UID][]string{}
	claimedUnits := map[types.UID]float64{}
	for _, pod := range pods {
		claimed[pod.UID] = nil
	}
	for _, claim := range claims {
		held := in.devices().heldBy(claim)
		users := slices.DeleteFunc(slices.Clone(claim.Status.ReservedFor), func(user resourcev1.ResourceClaimConsumerReference) bool {
			_, isPod := claimed[user.UID]
			return !isPod
		})
		if len(users) == 0 && len(held) > 0 {
			holders = append(holders, Holder{Namespace: claim.Namespace, Amounts: held})
		}
		for _, user := range users {
			claimed[user.UID] = claimed[user.UID].Plus(held.Times(1 / float64(len(users)))...)
			claimedUnits[user.UID] += held.units()
			classes[user.UID] = append(classes[user.UID], grant.ClassesOf(claim)...)
		}
	}
	for _, pod := range pods {
		own := in.besideClaims(pod, classes[pod.UID])
		if held := own.Plus(claimed[pod.UID]...); len(held) > 0 {
			holders = append(holders, Holder{Namespace: pod.Namespace, Pod: pod, Amounts: held, Devices: max(1, int(own.units()+claimedUnits[pod.UID]))})
		}
	}
	return holders
}

func (a Amounts) units() (units float64) {
	for _, amount := range a {
		units += amount.Units
	}
	return units
}

// besideClaims leaves out the requests that the scheduler has turned into a claim, as it does on a node that does not advertise them.
func (in *Inventory) besideClaims(pod *corev1.Pod, claimedClasses []string) Amounts {
	requests, node := requestsOf(pod), in.nodes[pod.Spec.NodeName]
	if len(claimedClasses) > 0 {
		maps.DeleteFunc(requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
			return (node == nil || allocatable(node, name) == 0) && slices.Contains(claimedClasses, in.devices().classServing(name))
		})
	}
	return requested(pod, requests, node)
}
