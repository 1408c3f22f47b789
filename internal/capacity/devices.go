package capacity

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/wording"
)

// Devices are what a cluster offers through DeviceClasses, which a snapshot does not hold.
type Devices struct {
	Classes []resourcev1.DeviceClass
	Slices  []resourcev1.ResourceSlice
	Claims  []resourcev1.ResourceClaim
	// Unread is why they could not be read.
	Unread error
}

type deviceID struct{ driver, pool, name string }

// device is one device, under the quota key of a class that selects it. holder is a namespace, or "" if it is free.
type device struct {
	key    corev1.ResourceName
	holder string
}

var selectors = cel.NewCache(100, cel.Features{EnableConsumableCapacity: true, EnableListTypeAttributes: true})

// byNode has under "" the devices that belong to no single node.
func (d Devices) byNode() map[string][]device {
	holders, newest := d.holders(), map[deviceID]int64{}
	for _, slice := range d.Slices {
		pool := deviceID{driver: slice.Spec.Driver, pool: slice.Spec.Pool.Name}
		newest[pool] = max(newest[pool], slice.Spec.Pool.Generation)
	}
	found := map[string][]device{}
	for _, slice := range d.Slices {
		spec := slice.Spec
		if spec.Pool.Generation < newest[deviceID{driver: spec.Driver, pool: spec.Pool.Name}] {
			continue
		}
		for _, offered := range spec.Devices {
			node := ptr.Deref(spec.NodeName, ptr.Deref(offered.NodeName, ""))
			for _, class := range d.Classes {
				if selects(class, spec.Driver, offered) {
					key := corev1.ResourceName(grant.QuotaKey(grant.ClassResource(class.Name)))
					found[node] = append(found[node], device{key, holders[deviceID{spec.Driver, spec.Pool.Name, offered.Name}]})
				}
			}
		}
	}
	return found
}

func (d Devices) holders() map[deviceID]string {
	holders := map[deviceID]string{}
	for _, claim := range d.Claims {
		for _, result := range ptr.Deref(claim.Status.Allocation, resourcev1.AllocationResult{}).Devices.Results {
			if !ptr.Deref(result.AdminAccess, false) {
				holders[deviceID{result.Driver, result.Pool, result.Device}] = claim.Namespace
			}
		}
	}
	return holders
}

func selects(class resourcev1.DeviceClass, driver string, d resourcev1.Device) bool {
	input := cel.Device{Driver: driver, AllowMultipleAllocations: d.AllowMultipleAllocations, Attributes: d.Attributes, Capacity: d.Capacity}
	return !slices.ContainsFunc(class.Spec.Selectors, func(selector resourcev1.DeviceSelector) bool {
		if selector.CEL == nil {
			return false
		}
		program := selectors.GetOrCompile(selector.CEL.Expression)
		if program.Error != nil {
			return true
		}
		// The scheduler allocates no device on which a selector fails.
		matches, _, _ := program.DeviceMatches(context.Background(), input)
		return !matches
	})
}

// addDevices counts devices into a node's totals, and into what namespaces hold of it.
func addDevices(devices []device, totals amounts, held map[string]amounts) {
	for _, d := range devices {
		if totals[d.key]++; d.holder == "" {
			continue
		}
		if held[d.holder] == nil {
			held[d.holder] = amounts{}
		}
		held[d.holder][d.key]++
	}
}

func (v Viewpoint) sharedDeviceNotes(devices []device) (notes []string) {
	totals, held := amounts{}, map[string]amounts{}
	addDevices(devices, totals, held)
	for _, key := range shown(totals) {
		if use := v.divide(key, totals[key], held); use.Total > 0 {
			notes = append(notes, fmt.Sprintf("%s on no single node: %g in all, %g yours, %g free.", wording.Resources(string(key)), use.Total, use.Own, use.Free))
		}
	}
	return notes
}
