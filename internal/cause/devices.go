package cause

import "k8s.io/apimachinery/pkg/api/resource"

// DeviceRequestFails is a filter of an Unschedulable: the allocator gives up on a claim. Its reply is in Detail.
const DeviceRequestFails Simple = "schedule/resources/device-request"

// Related is what is missing.
const (
	MissingResourceClaim Simple = "reference/missing-claim/devices"
	MissingDeviceClass   Simple = "schedule/no-device-class"
)

// DeviceShortage is a request for devices that no node meets.
type DeviceShortage struct {
	// Source is the ResourceClaim or the ResourceClaimTemplate. It is zero for an extended resource, which Request then names.
	Source         Ref
	Request, Class string
	// Count is 0 for all the devices that match.
	Count int64
	// InClass and Matching count the whole cluster's devices.
	InClass, Matching int64
	// Largest has, if none matches, the most that a device of the class has of each capacity that the selectors name.
	Largest map[string]resource.Quantity
	// Node is the usable one with the most matching devices free, or "" if none has any.
	// It has OnNode of them. Outside are held by other namespaces.
	Node                  string
	OnNode, Free, Outside int64
}

const (
	// DevicesConstrained has the claim or its template as Object, and an attribute in Detail.
	DevicesConstrained Topic = "devices-constrained"
	// ClaimInUse has as Object a ResourceClaim whose devices are chosen already.
	ClaimInUse Topic = "claim-in-use"
	// OtherDeviceClass has as Object one that could be named instead.
	OtherDeviceClass Topic = "other-device-class"
)

// DeviceAllocation is which devices pods get.
const DeviceAllocation Part = "device-allocation"

const (
	BetaDeviceAPI       Reason = "beta-device-api"
	AllocationTooCostly Reason = "allocation-too-costly"
	SkipsAllocation     Reason = "skips-allocation"
	// These two have what the release may yet bring about as Related.
	DriverMayPublish     Reason = "driver-may-publish"
	OperatorMayMakeClaim Reason = "operator-may-make-claim"
)
