package scheduler

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/structured"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
)

const (
	// allocatorSteps bounds the search on one node, and allocatorStepsInAll that for one pod. The real scheduler bounds them in time.
	allocatorSteps      = 50_000
	allocatorStepsInAll = 500_000
	notAllocated        = "cannot allocate all claims"
)

type deviceID = structured.DeviceID

// allocator is DynamicResources, with a bound on its work.
type allocator struct {
	*dynamicresources.DynamicResources
	frameworks *frameworks
}

func newAllocator(ctx context.Context, args runtime.Object, h fwk.Handle, on feature.Features) (fwk.Plugin, error) {
	// NodeResourcesFit goes without this feature where it can, since with it, it would build a CEL environment in every check.
	on.EnableDRAExtendedResource = true
	plugin, err := dynamicresources.New(ctx, args, h, on)
	built, _ := plugin.(*dynamicresources.DynamicResources)
	return allocator{built, h.(handle).frameworks}, err
}

func (a allocator) Filter(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node fwk.NodeInfo) *fwk.Status {
	c := a.frameworks.current
	if a.frameworks.devices.tooCostly {
		return nil
	}
	if c.plainlyLacksDevices(node) {
		return fwk.NewStatus(fwk.Unschedulable, notAllocated)
	}
	allowed := min(allocatorSteps, allocatorStepsInAll-c.devices.steps)
	budget := &stepBudget{ctx, allowed}
	status := a.DynamicResources.Filter(budget, state, pod, node)
	switch c.devices.steps += allowed - budget.left; {
	case budget.left < 0:
		a.frameworks.devices.tooCostly = true
		c.api.AddGap(cause.Gap{Part: cause.DeviceAllocation, Reason: cause.AllocationTooCostly})
		return nil
	case status.Code() == fwk.Error:
		if c.devices.failure == "" {
			c.devices.failure = status.Message()
		}
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "the allocator fails")
	case status.IsRejected():
		// No eviction frees a device, but the node counts as one that pods compete for.
		return fwk.NewStatus(fwk.Unschedulable, status.Reasons()...)
	}
	return status
}

func (a allocator) Reserve(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, node string) *fwk.Status {
	if a.frameworks.devices.tooCostly {
		return nil
	}
	return a.DynamicResources.Reserve(ctx, state, pod, node)
}

// stepBudget ends after a number of calls of Err, which the allocator makes at each step. So a slow machine gives the same report.
type stepBudget struct {
	context.Context
	left int
}

func (b *stepBudget) Err() error {
	if b.left--; b.left < 0 {
		return context.Canceled
	}
	return b.Context.Err()
}

// deviceLister shows DynamicResources the classes, slices and claims of the current cycle.
type deviceLister struct{ frameworks *frameworks }

func (d deviceLister) ResourceClaims() fwk.ResourceClaimTracker {
	return claimTracker{cycle: d.frameworks.current}
}
func (d deviceLister) ResourceSlices() fwk.ResourceSliceLister { return d }
func (d deviceLister) DeviceClasses() fwk.DeviceClassLister    { return d }

func (d deviceLister) DeviceClassResolver() fwk.DeviceClassResolver {
	return d.frameworks.current.handlers.served
}

func (d deviceLister) ListWithDeviceTaintRules() ([]*resourceapi.ResourceSlice, error) {
	return d.frameworks.current.devices.Slices, nil
}

func (d deviceLister) List() ([]*resourceapi.DeviceClass, error) {
	return apiserver.List[resourceapi.DeviceClass](d.frameworks.current.api, ""), nil
}

func (d deviceLister) Get(name string) (*resourceapi.DeviceClass, error) {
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

// List is asked only for a claim that an earlier attempt made for the pod's extended resources.
func (claimTracker) List() ([]*resourceapi.ResourceClaim, error) { return nil, nil }

func (t claimTracker) Get(_, name string) (*resourceapi.ResourceClaim, error) {
	for _, claim := range t.cycle.devices.claims {
		if claim.Name == name {
			return claim.ResourceClaim, nil
		}
	}
	return nil, apierrors.NewNotFound(resourceapi.Resource("resourceclaims"), name)
}

func (t claimTracker) SignalClaimPendingAllocation(_ types.UID, claim *resourceapi.ResourceClaim) error {
	placement := &t.cycle.placement
	if i := slices.IndexFunc(placement.ResourceClaims, func(own *resourceapi.ResourceClaim) bool { return own.Name == claim.Name }); i >= 0 {
		placement.ResourceClaims[i], placement.Allocated = claim, append(placement.Allocated, claim)
	} else if len(claim.Spec.Devices.Requests) > 0 {
		claim.Name, claim.GenerateName = claim.GenerateName+"00000", ""
		claim.UID = types.UID(claim.Namespace + "/" + claim.Name)
		placement.ResourceClaims, placement.ExtendedClaim = append(placement.ResourceClaims, claim), claim
		placement.Allocated = append(placement.Allocated, claim)
	}
	return nil
}

func (t claimTracker) GatherAllocatedState() (*structured.AllocatedState, error) {
	return &t.cycle.devices.held.state, nil
}
