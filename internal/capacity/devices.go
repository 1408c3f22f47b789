package capacity

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/wording"
)

// DeviceCapacity is one device that a DeviceClass offers.
type DeviceCapacity struct {
	Name    string   `json:"name"`
	Classes []string `json:"classes"`
	Model   string   `json:"model,omitempty" doc:"Its attribute productName or model"`
	Memory  float64  `json:"memory,omitempty" doc:"Its capacity memory, in bytes"`
	Taints  []string `json:"taints,omitempty" doc:"What a claim must tolerate. Such a device does not count as free"`
	HeldBy  string   `json:"heldBy,omitempty" enum:"own,workspaces,unmanaged" doc:"Unset if no claim holds it"`
	// holder is a namespace.
	holder string
}

// devices are those of a cluster. The zero value has none.
type devices struct {
	inventory *dra.Inventory
	classes   []*resourcev1.DeviceClass
	holders   map[structured.DeviceID]string
}

// devicesOf gives none if any part is unknown, since a device whose claim is unknown would look free.
func devicesOf(snap *snapshot.Snapshot) (d devices, gaps []cause.Gap) {
	classes := snap.List(snapshot.DeviceClass, "")
	if len(classes) == 0 && snap.Knows(snapshot.DeviceClass, "") {
		return d, nil
	}
	for _, kind := range []schema.GroupKind{snapshot.DeviceClass, snapshot.ResourceSlice, snapshot.ResourceClaim} {
		if !snap.Knows(kind, "") {
			return d, []cause.Gap{snap.Unread(kind)}
		}
	}
	d = devices{inventory: dra.Read(snap), holders: map[structured.DeviceID]string{}}
	d.classes, _ = snapshot.AllAs[resourcev1.DeviceClass](classes)
	if d.inventory.Incomplete {
		return devices{}, []cause.Gap{{Part: cause.DeviceAllocation, Reason: cause.BetaDeviceAPI}}
	}
	for _, claim := range d.inventory.Allocated {
		for id := range dra.Held(claim) {
			d.holders[id] = claim.Namespace
		}
	}
	return d, nil
}

// on has for "" the devices that belong to no single node.
func (d devices) on(node string, from Viewpoint) (found []DeviceCapacity) {
	if d.inventory == nil {
		return nil
	}
	for _, device := range d.inventory.On(node) {
		c := describe(device)
		for _, class := range d.classes {
			if device.Matches(class.Spec.Selectors) {
				c.Classes = append(c.Classes, class.Name)
			}
		}
		if c.holder = d.holders[device.ID]; c.holder != "" {
			c.HeldBy = from.groupOf(c.holder)
		}
		if len(c.Classes) > 0 {
			found = append(found, c)
		}
	}
	return found
}

// describe goes by the names that drivers commonly use.
func describe(device dra.Device) DeviceCapacity {
	c, memory := DeviceCapacity{Name: device.Name, Model: accelerator.Model(device.Device)}, device.Capacity["memory"].Value
	c.Memory = memory.AsApproximateFloat64()
	for _, taint := range device.Taints {
		if taint.Effect == resourcev1.DeviceTaintEffectNoSchedule || taint.Effect == resourcev1.DeviceTaintEffectNoExecute {
			c.Taints = append(c.Taints, strings.TrimSuffix(taint.Key+"="+taint.Value, "=")+":"+string(taint.Effect))
		}
	}
	return c
}

// addDevices counts devices into a node's totals, and into what namespaces hold of it. A class goes by its quota key.
func addDevices(devices []DeviceCapacity, totals amounts, held map[string]amounts) {
	for _, d := range devices {
		if d.holder != "" && held[d.holder] == nil {
			held[d.holder] = amounts{}
		}
		for _, class := range d.Classes {
			if totals[dra.QuotaKey(class)]++; d.holder != "" {
				held[d.holder][dra.QuotaKey(class)]++
			}
		}
	}
}

// withoutTainted takes from what is free the devices that an ordinary claim cannot have.
func withoutTainted(use ResourceUse, devices []DeviceCapacity) ResourceUse {
	for _, d := range devices {
		if d.holder == "" && len(d.Taints) > 0 && slices.Contains(d.Classes, strings.TrimSuffix(string(use.Resource), corev1.ResourceClaimsPerClass)) {
			use.Free--
		}
	}
	return use
}

func (v Viewpoint) sharedDeviceNotes(devices []DeviceCapacity) (notes []string) {
	totals, held := amounts{}, map[string]amounts{}
	addDevices(devices, totals, held)
	for _, key := range shown(totals) {
		if use := withoutTainted(v.divide(key, totals[key], held), devices); use.Total > 0 {
			notes = append(notes, fmt.Sprintf("%s on no single node: %g in all, %g yours, %g free.", wording.Resources(string(key)), use.Total, use.Own, use.Free))
		}
	}
	return notes
}
