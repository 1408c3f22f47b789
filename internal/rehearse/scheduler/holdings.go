package scheduler

import (
	"maps"
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-sh/berth/internal/rehearse/dra"
)

// holdings are claims that hold devices, with those devices as the allocator takes them.
type holdings struct {
	claims []*resourceapi.ResourceClaim
	state  structured.AllocatedState
}

// inherited are the holdings of a snapshot once some pods have left. Pods only ever leave, so their number tells which.
type inherited struct {
	holdings
	inventory *dra.Inventory
	left      int
}

// holdings are the claims of the snapshot that still have a pod, and those of the pods that were placed here.
// So a claim that is deleted keeps its devices for as long as it has a pod.
func (s *Scheduler) holdings(inventory *dra.Inventory) holdings {
	if s.bare {
		return holdings{}.with(nil)
	}
	if s.inherited.inventory != inventory || s.inherited.left != len(s.nodes.left) {
		s.inherited = inherited{holdings{}.with(slices.DeleteFunc(slices.Clone(inventory.Allocated), s.released)), inventory, len(s.nodes.left)}
	}
	return s.inherited.with(slices.Concat(slices.Collect(maps.Values(s.nodes.claims))...))
}

func (s *Scheduler) released(claim *resourceapi.ResourceClaim) bool {
	left := func(pod string) bool {
		return s.nodes.left.Has(types.NamespacedName{Namespace: claim.Namespace, Name: pod})
	}
	if len(claim.Status.ReservedFor) > 0 {
		return !slices.ContainsFunc(claim.Status.ReservedFor, func(user resourceapi.ResourceClaimConsumerReference) bool {
			return user.Resource != "pods" || !left(user.Name)
		})
	}
	if owner := metav1.GetControllerOfNoCopy(claim); owner != nil && owner.Kind == "Pod" {
		return left(owner.Name)
	}
	// The controller frees a claim without pods only if the scheduler allocated it, which leaves this finalizer.
	return slices.Contains(claim.Finalizers, resourceapi.Finalizer)
}

// with is a copy that has more claims. It may get one claim many times.
func (h holdings) with(claims []*resourceapi.ResourceClaim) holdings {
	state := structured.AllocatedState{
		AllocatedDevices: maps.Clone(h.state.AllocatedDevices), AllocatedSharedDeviceIDs: h.state.AllocatedSharedDeviceIDs.Clone(),
		AggregatedCapacity: h.state.AggregatedCapacity.Clone(),
	}
	if state.AllocatedDevices == nil {
		state.AllocatedDevices = sets.New[deviceID]()
	}
	more := holdings{slices.Concat(h.claims, claims), state}
	for _, claim := range claims {
		more.add(claim)
	}
	return more
}

// add marks a claim's devices as taken.
func (h holdings) add(claim *resourceapi.ResourceClaim) {
	for device, result := range dra.Held(claim) {
		if result.ShareID == nil {
			h.state.AllocatedDevices.Insert(device)
		} else if share := structured.MakeSharedDeviceID(device, result.ShareID); !h.state.AllocatedSharedDeviceIDs.Has(share) {
			h.state.AllocatedSharedDeviceIDs.Insert(share)
			h.state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(device, result.ConsumedCapacity))
		}
	}
}

// asHeld gives a claim the allocation that it has now, which may be none any longer.
func (h holdings) asHeld(claim dra.Claim) *resourceapi.ResourceClaim {
	if claim.New {
		return claim.ResourceClaim
	}
	held := new(*claim.ResourceClaim)
	held.Status = resourceapi.ResourceClaimStatus{}
	for _, other := range h.claims {
		if other.Name == claim.Name && other.Namespace == claim.Namespace {
			held.Status.Allocation, held.Status.Devices = other.Status.Allocation, other.Status.Devices
		}
	}
	return held
}

// heldOutside are the devices that other namespaces have to themselves.
func (h holdings) heldOutside(namespace string) sets.Set[deviceID] {
	devices := sets.New[deviceID]()
	for _, claim := range h.claims {
		for device, result := range dra.Held(claim) {
			if claim.Namespace != namespace && result.ShareID == nil {
				devices.Insert(device)
			}
		}
	}
	return devices
}
