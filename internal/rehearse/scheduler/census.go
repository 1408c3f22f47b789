package scheduler

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/dra"
)

// demand is a request that is yet to get its devices. One for an extended resource has no claim.
type demand struct {
	dra.Request
	claim          dra.Claim
	classSelectors []resourceapi.DeviceSelector
}

func (d demand) extended() bool { return d.claim.ResourceClaim == nil }

// demands leaves out those whose class does not exist.
func (c *cycle) demands() []demand {
	a := c.devices
	if a.demands != nil {
		return a.demands
	}
	for _, claim := range a.claims {
		for _, request := range dra.Requests(claim.ResourceClaim) {
			if class := apiserver.Get[resourceapi.DeviceClass](c.api, "", request.Class); class != nil && claim.Status.Allocation == nil {
				a.demands = append(a.demands, demand{request, claim, class.Spec.Selectors})
			}
		}
	}
	for _, n := range needsOf(c.Pod) {
		if class := c.handlers.served[n.name]; class != nil {
			a.demands = append(a.demands, demand{Request: dra.Request{Name: string(n.name), Class: class.Name, Count: n.each}, classSelectors: class.Spec.Selectors})
		}
	}
	return a.demands
}

// census counts the devices that a demand picks. It knows nothing of constraints, taints and shares, so the allocator may find fewer.
type census struct{ inClass, matching, free, outside int64 }

func (c *cycle) count(d demand, devices []dra.Device) (n census) {
	for _, device := range devices {
		if !device.Matches(d.classSelectors) {
			continue
		}
		if n.inClass++; !device.Matches(d.Selectors) {
			continue
		}
		n.matching++
		if !c.devices.held.state.AllocatedDevices.Has(device.ID) || d.AdminAccess {
			n.free++
		} else if c.devices.outside.Has(device.ID) {
			n.outside++
		}
	}
	return n
}

// largestCapacities are those of the class's devices, as far as the demand's selectors name them.
func (d demand) largestCapacities(devices []dra.Device) map[string]resource.Quantity {
	largest := map[string]resource.Quantity{}
	for _, device := range devices {
		for qualified, capacity := range device.Capacity {
			name := path.Base(string(qualified))
			named := func(s resourceapi.DeviceSelector) bool {
				return s.CEL != nil && strings.Contains(s.CEL.Expression, name)
			}
			if capacity.Value.Cmp(largest[name]) > 0 && slices.ContainsFunc(d.Selectors, named) && device.Matches(d.classSelectors) {
				largest[name] = capacity.Value
			}
		}
	}
	return largest
}

// plainlyLacksDevices spares the allocator a node with too few devices, on which it would try every combination of them.
func (c *cycle) plainlyLacksDevices(node fwk.NodeInfo) bool {
	const worthCounting = 5
	return slices.ContainsFunc(c.demands(), func(d demand) bool {
		if d.Count < worthCounting || d.Alternative || d.extended() && !c.handlers.manage(node, corev1.ResourceName(d.Name)) {
			return false
		}
		return c.count(d, c.devices.ReachedFrom(node.Node())).free < d.Count
	})
}
