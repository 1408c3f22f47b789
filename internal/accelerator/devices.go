package accelerator

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/snapshot"
)

// devices are the accelerators that drivers of dynamic resource allocation offer.
type devices struct {
	all       []dra.Device
	byID      map[structured.DeviceID]dra.Device
	classes   []*resourcev1.DeviceClass
	allocated []*resourcev1.ResourceClaim
	// sharers counts the allocations of each device.
	sharers map[structured.DeviceID]float64
}

func readDevices(snap *snapshot.Snapshot, inventory *dra.Inventory) *devices {
	d := &devices{byID: map[structured.DeviceID]dra.Device{}, allocated: inventory.Allocated, sharers: map[structured.DeviceID]float64{}}
	d.classes, _ = snapshot.AllAs[resourcev1.DeviceClass](snap.List(snapshot.DeviceClass, ""))
	offered := slices.Clone(inventory.On(""))
	for _, info := range snap.Nodes() {
		offered = append(offered, inventory.On(info.Node().Name)...)
	}
	for _, device := range offered {
		if drivesCards(device.ID.Driver.String()) {
			d.all, d.byID[device.ID] = append(d.all, device), device
		}
	}
	for _, claim := range d.allocated {
		for id := range dra.Held(claim) {
			d.sharers[id]++
		}
	}
	return d
}

func drivesCards(driver string) bool { return grant.IsCard(grant.ClassResource(driver)) }

// Model is a device's product as its driver writes it, or "". It goes by the names that drivers commonly use.
func Model(device *resourcev1.Device) string {
	return cmp.Or(attribute(device, "productName"), attribute(device, "model"))
}

// attribute also finds a name that has its domain before it.
func attribute(device *resourcev1.Device, name string) string {
	for key, value := range device.Attributes {
		if value.StringValue != nil && (string(key) == name || strings.HasSuffix(string(key), "/"+name)) {
			return *value.StringValue
		}
	}
	return ""
}

func (d *devices) class(name string) *resourcev1.DeviceClass {
	if i := slices.IndexFunc(d.classes, func(class *resourcev1.DeviceClass) bool { return class.Name == name }); i >= 0 {
		return d.classes[i]
	}
	return nil
}

func (d *devices) resourceOf(class string) corev1.ResourceName {
	if known := d.class(class); known != nil && known.Spec.ExtendedResourceName != nil {
		return corev1.ResourceName(*known.Spec.ExtendedResourceName)
	}
	return dra.QuotaKey(class)
}

// ResourceOf is the resource by which amounts go, for one as package grant names it.
func (in *Inventory) ResourceOf(name string) corev1.ResourceName {
	if class, isClass := strings.CutPrefix(name, resourcev1.ResourceDeviceClassPrefix); isClass {
		return in.devices().resourceOf(class)
	}
	return corev1.ResourceName(name)
}

// classServing is the DeviceClass whose devices a request for a resource may get, or "".
func (d *devices) classServing(name corev1.ResourceName) string {
	for _, class := range d.classes {
		if string(name) == ptr.Deref(class.Spec.ExtendedResourceName, "") || string(name) == grant.ClassResource(class.Name) {
			return class.Name
		}
	}
	return ""
}

// one is all of a device, which may be a slice of a card, or nil if its driver offers it no longer.
func one(resource corev1.ResourceName, device *resourcev1.Device) Amount {
	if device == nil {
		return Amount{Resource: resource, Type: string(resource), Cards: 1, Units: 1}
	}
	product := asLabel(Model(device))
	return Amount{Resource: resource, Type: cmp.Or(product, string(resource)), Cards: sliceOf(product, attribute(device, "profile")), Units: 1}
}

// total counts a device under the first class that selects it. Devices that overlap, as the ways to slice one card do, count as one card at most.
func (d *devices) total() (total Amounts) {
	type card struct{ pool, counters string }
	counted := map[card]float64{}
	for _, device := range d.all {
		i := slices.IndexFunc(d.classes, func(class *resourcev1.DeviceClass) bool { return device.Matches(class.Spec.Selectors) })
		if i < 0 {
			continue
		}
		amount := one(d.resourceOf(d.classes[i].Name), device.Device)
		if len(device.ConsumesCounters) > 0 {
			of := card{device.ID.Pool.String(), device.ConsumesCounters[0].CounterSet}
			amount.Cards = min(amount.Cards, 1-counted[of])
			counted[of] += amount.Cards
		}
		total = total.Plus(amount)
	}
	return total
}

// heldBy is what has been allocated to a claim.
func (d *devices) heldBy(claim *resourcev1.ResourceClaim) (held Amounts) {
	classes := map[string]string{}
	for _, request := range dra.Requests(claim) {
		classes[request.Name] = request.Class
	}
	for id, result := range dra.Held(claim) {
		if !drivesCards(result.Driver) {
			continue
		}
		device := d.byID[id].Device
		amount := one(d.resourceOf(cmp.Or(classes[result.Request], result.Driver)), device)
		if part := consumed(result, device); part > 0 {
			amount.Cards *= part
		} else {
			amount.Cards /= max(1, d.sharers[id])
		}
		held = held.Plus(amount)
	}
	return held
}

// consumed is the largest part that an allocation takes of any capacity of a shared device, or 0.
func consumed(result *resourcev1.DeviceRequestAllocationResult, device *resourcev1.Device) (part float64) {
	if device == nil {
		return 0
	}
	for name, amount := range result.ConsumedCapacity {
		if whole := device.Capacity[name].Value; !whole.IsZero() {
			part = max(part, amount.AsApproximateFloat64()/whole.AsApproximateFloat64())
		}
	}
	return min(1, part)
}
