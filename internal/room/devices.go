package room

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/snapshot"
)

const (
	// devicesPrefix begins the name of the resource that is all of a driver's devices, since its classes may overlap.
	devicesPrefix = "devices:"
	// wholeDevice is what one device counts. A share of one counts 1.
	wholeDevice = 1000
)

// deviceStock is the devices of dynamic resource allocation. It knows nothing of constraints, taints and counters, so the allocator may find fewer.
type deviceStock struct {
	*stock
	inventory *dra.Inventory
	classes   []*resourceapi.DeviceClass
	uses      map[structured.DeviceID][]deviceUse
	byPod     map[types.NamespacedName][]deviceUse
	matching  map[string]map[int][]dra.Device
}

type deviceUse struct {
	*resourceapi.DeviceRequestAllocationResult
	claim *resourceapi.ResourceClaim
}

func (u deviceUse) amount() int64 {
	if u.ShareID != nil {
		return 1
	}
	return wholeDevice
}

func (d *deviceStock) allClasses() []*resourceapi.DeviceClass {
	if d.classes == nil {
		// A check reports one that does not convert.
		d.classes, _ = snapshot.AllAs[resourceapi.DeviceClass](d.snapshot.List(snapshot.DeviceClass, ""))
	}
	return d.classes
}

func (d *deviceStock) class(name string) *resourceapi.DeviceClass {
	if i := slices.IndexFunc(d.allClasses(), func(class *resourceapi.DeviceClass) bool { return class.Name == name }); i >= 0 {
		return d.classes[i]
	}
	return nil
}

// serving is the class that provides an extended resource where a node does not, or "".
func (d *deviceStock) serving(name corev1.ResourceName) (class string) {
	if implicit, isImplicit := strings.CutPrefix(string(name), resourceapi.ResourceDeviceClassPrefix); isImplicit {
		return implicit
	}
	var newest *resourceapi.DeviceClass
	for _, other := range d.allClasses() {
		if ptr.Deref(other.Spec.ExtendedResourceName, "") == string(name) && (newest == nil || other.CreationTimestamp.After(newest.CreationTimestamp.Time)) {
			newest, class = other, other.Name
		}
	}
	return class
}

func (d *deviceStock) read() *dra.Inventory {
	if d.inventory != nil {
		return d.inventory
	}
	d.inventory, d.matching = dra.Read(d.snapshot), map[string]map[int][]dra.Device{}
	d.uses, d.byPod = map[structured.DeviceID][]deviceUse{}, map[types.NamespacedName][]deviceUse{}
	for _, claim := range d.inventory.Allocated {
		for device, result := range dra.Held(claim) {
			use := deviceUse{result, claim}
			if d.uses[device] = append(d.uses[device], use); len(claim.Status.ReservedFor) > 0 {
				pod := types.NamespacedName{Namespace: claim.Namespace, Name: claim.Status.ReservedFor[0].Name}
				d.byPod[pod] = append(d.byPod[pod], use)
			}
		}
	}
	return d.inventory
}

func (d *deviceStock) offered(n int, driver string) (total, used int64) {
	for _, device := range d.read().ReachedFrom(d.nodes[n].Node()) {
		if device.ID.Driver.String() == driver {
			total += wholeDevice
			for _, use := range d.uses[device.ID] {
				used += use.amount()
			}
		}
	}
	return total, used
}

func (d *deviceStock) heldBy(pod *corev1.Pod, driver string) (amount int64) {
	for _, use := range d.byPod[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] {
		if use.Driver == driver {
			amount += use.amount()
		}
	}
	return amount
}

// picked are the devices within a node's reach that a request selects.
func (d *deviceStock) picked(n int, wanted Devices) []dra.Device {
	inventory, key := d.read(), wanted.Class+"\n"+strings.Join(wanted.Selectors, "\n")
	if devices, known := d.matching[key][n]; known || d.class(wanted.Class) == nil {
		return devices
	}
	selectors := slices.Clone(d.class(wanted.Class).Spec.Selectors)
	for _, expression := range wanted.Selectors {
		selectors = append(selectors, resourceapi.DeviceSelector{CEL: &resourceapi.CELDeviceSelector{Expression: expression}})
	}
	if d.matching[key] == nil {
		d.matching[key] = map[int][]dra.Device{}
	}
	d.matching[key][n] = slices.DeleteFunc(slices.Clone(inventory.ReachedFrom(d.nodes[n].Node())), func(device dra.Device) bool { return !device.Matches(selectors) })
	return d.matching[key][n]
}

// room is how many times a node can serve a request, once the claims for which released is true have given their devices back.
func (d *deviceStock) room(n int, wanted Devices, released func(*resourceapi.ResourceClaim) bool) int64 {
	var devices int64
	for _, device := range d.picked(n, wanted) {
		uses := slices.DeleteFunc(slices.Clone(d.uses[device.ID]), func(use deviceUse) bool { return released(use.claim) })
		if ptr.Deref(device.AllowMultipleAllocations, false) {
			devices += sharesLeft(device, uses, wanted.Consumes)
		} else if len(uses) == 0 {
			devices++
		}
	}
	return devices / max(1, wanted.Count)
}

func sharesLeft(device dra.Device, uses []deviceUse, consumes map[string]int64) int64 {
	shares := int64(math.MaxInt16)
	for name, capacity := range device.Capacity {
		left := capacity.Value.Value()
		for _, use := range uses {
			consumed := use.ConsumedCapacity[name]
			left -= consumed.Value()
		}
		if each := consumes[string(name)]; each > 0 {
			shares = min(shares, max(0, left)/each)
		}
	}
	return shares
}

// ofClass counts the devices of a class that a pod holds.
func (d *deviceStock) ofClass(pod *corev1.Pod, class string) (devices int64) {
	d.read()
	for _, use := range d.byPod[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] {
		if slices.ContainsFunc(dra.Requests(use.claim), func(r dra.Request) bool { return r.Name == use.Request && r.Class == class }) {
			devices++
		}
	}
	return devices
}
