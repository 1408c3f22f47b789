package scheduler

import (
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
)

func hasResourceClaims(c *cycle) bool { return len(c.ResourceClaims) > 0 }

// resourceClaims are the request's, with the allocation that another pod of the same claim already has.
func (c *cycle) resourceClaims() []*resourceapi.ResourceClaim {
	claims := slices.Clone(c.ResourceClaims)
	for i, claim := range claims {
		for _, held := range c.nodes.claims {
			if j := claimIndex(held, claim.Namespace, claim.Name); j >= 0 {
				claims[i] = held[j]
			}
		}
	}
	return claims
}

func claimIndex(claims []*resourceapi.ResourceClaim, namespace, name string) int {
	return slices.IndexFunc(claims, func(claim *resourceapi.ResourceClaim) bool { return claim.Namespace == namespace && claim.Name == name })
}

// devices shows DynamicResources the classes, slices and claims of the current cycle's fork.
type devices struct{ frameworks *frameworks }

func (d devices) ResourceClaims() fwk.ResourceClaimTracker {
	return claimTracker{cycle: d.frameworks.current}
}
func (d devices) ResourceSlices() fwk.ResourceSliceLister      { return d }
func (d devices) DeviceClasses() fwk.DeviceClassLister         { return d }
func (d devices) DeviceClassResolver() fwk.DeviceClassResolver { return nil }

func (d devices) ListWithDeviceTaintRules() ([]*resourceapi.ResourceSlice, error) {
	return apiserver.List[resourceapi.ResourceSlice](d.frameworks.current.api, ""), nil
}

func (d devices) List() ([]*resourceapi.DeviceClass, error) {
	return apiserver.List[resourceapi.DeviceClass](d.frameworks.current.api, ""), nil
}

func (d devices) Get(name string) (*resourceapi.DeviceClass, error) {
	if class := apiserver.Get[resourceapi.DeviceClass](d.frameworks.current.api, "", name); class != nil {
		return class, nil
	}
	return nil, apierrors.NewNotFound(resourceapi.Resource("deviceclasses"), name)
}

// claimTracker's interface is nil: filtering and reserving call only these methods.
type claimTracker struct {
	fwk.ResourceClaimTracker
	cycle *cycle
}

func (claimTracker) GetPendingAllocation(types.UID) *resourceapi.AllocationResult { return nil }

func (t claimTracker) Get(namespace, name string) (*resourceapi.ResourceClaim, error) {
	if i := claimIndex(t.cycle.ResourceClaims, namespace, name); i >= 0 {
		return t.cycle.resourceClaims()[i], nil
	}
	return nil, apierrors.NewNotFound(resourceapi.Resource("resourceclaims"), name)
}

func (t claimTracker) SignalClaimPendingAllocation(_ types.UID, claim *resourceapi.ResourceClaim) error {
	t.cycle.placement.ResourceClaims[claimIndex(t.cycle.ResourceClaims, claim.Namespace, claim.Name)] = claim
	return nil
}

// GatherAllocatedState counts the claims of the pods placed here, and those that the API server holds as allocated.
func (t claimTracker) GatherAllocatedState() (*structured.AllocatedState, error) {
	claims := apiserver.List[resourceapi.ResourceClaim](t.cycle.api, "")
	for _, held := range t.cycle.nodes.claims {
		claims = append(claims, held...)
	}
	state := &structured.AllocatedState{
		AllocatedDevices: sets.New[structured.DeviceID](), AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity: structured.NewConsumedCapacityCollection(),
	}
	for _, claim := range claims {
		for _, result := range ptr.Deref(claim.Status.Allocation, resourceapi.AllocationResult{}).Devices.Results {
			device := structured.MakeDeviceID(result.Driver, result.Pool, result.Device)
			switch share := structured.MakeSharedDeviceID(device, result.ShareID); {
			case ptr.Deref(result.AdminAccess, false):
			case result.ShareID == nil:
				state.AllocatedDevices.Insert(device)
			case !state.AllocatedSharedDeviceIDs.Has(share):
				state.AllocatedSharedDeviceIDs.Insert(share)
				state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(device, result.ConsumedCapacity))
			}
		}
	}
	return state, nil
}
