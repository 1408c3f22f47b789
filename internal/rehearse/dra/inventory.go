// Package dra reads the objects of dynamic resource allocation: which devices a cluster has, who holds them, and what a
// pod claims. Choosing devices is left to Kubernetes' allocator.
package dra

import (
	"context"
	"iter"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/snapshot"
)

// Inventory is the devices of a snapshot. It never changes.
type Inventory struct {
	// Slices carry the taints of the DeviceTaintRules.
	Slices []*resourceapi.ResourceSlice
	// Allocated are the claims, of any namespace, that hold devices.
	Allocated []*resourceapi.ResourceClaim
	// Incomplete says that some objects are in a beta version, or do not fit their type.
	Incomplete bool
	// byNode has under "" the devices that belong to no single node.
	byNode map[string][]Device
}

// Device is one device of the newest generation of its pool.
type Device struct {
	*resourceapi.Device
	ID    structured.DeviceID
	slice *resourceapi.ResourceSliceSpec
}

// Read converts what a snapshot holds.
func Read(snap *snapshot.Snapshot) *Inventory {
	in := &Inventory{byNode: map[string][]Device{}}
	in.Slices = readAll[resourceapi.ResourceSlice](snap, snapshot.ResourceSlice, in)
	in.Allocated = slices.DeleteFunc(readAll[resourceapi.ResourceClaim](snap, snapshot.ResourceClaim, in), func(claim *resourceapi.ResourceClaim) bool {
		return claim.Status.Allocation == nil
	})
	rules, newest := readAll[resourceapi.DeviceTaintRule](snap, snapshot.DeviceTaintRule, in), map[[2]string]int64{}
	for _, slice := range in.Slices {
		pool := [2]string{slice.Spec.Driver, slice.Spec.Pool.Name}
		newest[pool] = max(newest[pool], slice.Spec.Pool.Generation)
	}
	for _, slice := range in.Slices {
		if spec := &slice.Spec; spec.Pool.Generation == newest[[2]string{spec.Driver, spec.Pool.Name}] {
			in.add(spec, rules)
		}
	}
	return in
}

func readAll[T any](snap *snapshot.Snapshot, kind schema.GroupKind, in *Inventory) (all []*T) {
	for _, object := range snap.List(kind, "") {
		typed, err := snapshot.As[T](object)
		if err != nil || object.GroupVersionKind().GroupVersion() != resourceapi.SchemeGroupVersion {
			in.Incomplete = true
			continue
		}
		all = append(all, typed)
	}
	return all
}

func (in *Inventory) add(spec *resourceapi.ResourceSliceSpec, rules []*resourceapi.DeviceTaintRule) {
	for i := range spec.Devices {
		d := Device{Device: &spec.Devices[i], ID: structured.MakeDeviceID(spec.Driver, spec.Pool.Name, spec.Devices[i].Name), slice: spec}
		for _, rule := range rules {
			if s := rule.Spec.DeviceSelector; s != nil && isOrAny(s.Driver, spec.Driver) && isOrAny(s.Pool, spec.Pool.Name) && isOrAny(s.Device, d.Name) {
				d.Taints = append(d.Taints, rule.Spec.Taint)
			}
		}
		node := ptr.Deref(spec.NodeName, ptr.Deref(d.NodeName, ""))
		in.byNode[node] = append(in.byNode[node], d)
	}
}

func isOrAny(wanted *string, name string) bool { return wanted == nil || *wanted == name }

// On returns the devices that belong to a node, or for "" those that belong to no single one.
func (in *Inventory) On(node string) []Device { return in.byNode[node] }

// ReachedFrom returns the devices that a pod on a node could use.
func (in *Inventory) ReachedFrom(node *corev1.Node) []Device {
	reached := slices.Clip(in.byNode[node.Name])
	for _, d := range in.byNode[""] {
		all, selector := d.slice.AllNodes, d.slice.NodeSelector
		if ptr.Deref(d.slice.PerDeviceNodeSelection, false) {
			all, selector = d.AllNodes, d.NodeSelector
		}
		if matches, _ := structured.NodeMatches(structured.Features{}, node, "", ptr.Deref(all, false), selector); matches {
			reached = append(reached, d)
		}
	}
	return reached
}

// programs is built on first use, since a CEL environment is costly.
var programs = sync.OnceValue(func() *cel.Cache {
	return cel.NewCache(100, cel.Features{EnableConsumableCapacity: true, EnableListTypeAttributes: true})
})

// Matches reports whether all the selectors pick the device. One that fails on it does not.
func (d Device) Matches(selectors []resourceapi.DeviceSelector) bool {
	input := cel.Device{Driver: d.slice.Driver, AllowMultipleAllocations: d.AllowMultipleAllocations, Attributes: d.Attributes, Capacity: d.Capacity}
	return !slices.ContainsFunc(selectors, func(selector resourceapi.DeviceSelector) bool {
		if selector.CEL == nil {
			return false
		}
		program := programs().GetOrCompile(selector.CEL.Expression)
		if program.Error != nil {
			return true
		}
		matches, _, _ := program.DeviceMatches(context.Background(), input)
		return !matches
	})
}

// Held yields what a claim keeps from others. Access as an admin keeps nothing.
func Held(claim *resourceapi.ResourceClaim) iter.Seq2[structured.DeviceID, *resourceapi.DeviceRequestAllocationResult] {
	return func(yield func(structured.DeviceID, *resourceapi.DeviceRequestAllocationResult) bool) {
		results := ptr.Deref(claim.Status.Allocation, resourceapi.AllocationResult{}).Devices.Results
		for i := range results {
			if r := &results[i]; !ptr.Deref(r.AdminAccess, false) && !yield(structured.MakeDeviceID(r.Driver, r.Pool, r.Device), r) {
				return
			}
		}
	}
}
