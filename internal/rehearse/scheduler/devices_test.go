package scheduler

import (
	"fmt"
	"testing"

	resourceapi "k8s.io/api/resource/v1"

	"github.com/berth-sh/berth/internal/cause"
)

// withDevice has one device, on node b.
func withDevice(t *testing.T, device string, more ...string) *Scheduler {
	return start(t, append(more, node("a", ""), node("b", ""),
		`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {selectors: [{cel: {expression: 'device.driver == "example.com"'}}]}}`,
		`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: b}, spec: {driver: example.com, nodeName: b, pool: {name: b, resourceSliceCount: 1}, devices: [{name: gpu-0, `+device+`}]}}`)...)
}

func claiming(name, claim, request string) Request {
	return Request{
		Pod: pod(name, `resourceClaims: [{name: gpu, resourceClaimName: `+claim+`}]`),
		ResourceClaims: []*resourceapi.ResourceClaim{decode[resourceapi.ResourceClaim](fmt.Sprintf(
			`{metadata: {name: %s, namespace: team, uid: %[1]s}, spec: {devices: {requests: [{name: gpu, exactly: {allocationMode: ExactCount, count: 1, %s}}]}}}`, claim, request))},
	}
}

const anyGPU = "deviceClassName: gpu"

func TestADeviceIsTakenInItsForkUntilItsLastPodLeaves(t *testing.T) {
	s := withDevice(t, "")
	earlier, request := fork(s), claiming("first", "x", anyGPU)
	first := place(t, s, request, "b")
	if got := first.ResourceClaims[0].Status.Allocation; got.Devices.Results[0].Device != "gpu-0" || request.ResourceClaims[0].Status.Allocation != nil {
		t.Errorf("got %v, and the request holds %v", got, request.ResourceClaims[0].Status)
	}
	rival := claiming("rival", "z", anyGPU)
	if _, rule := refusal(t, s, rival); rule.Filter != cause.NodesLackDevices {
		t.Errorf("got %s", rule.Filter)
	}
	place(t, earlier, rival, "b")

	sharer := place(t, s, claiming("sharer", "x", anyGPU), "b")
	later := fork(s)
	s.Vacate(first.Pod)
	place(t, s, rival, "")
	s.Vacate(sharer.Pod)
	place(t, s, rival, "b")
	place(t, later, rival, "")
}

func TestPodsShareADevicesCapacity(t *testing.T) {
	s := withDevice(t, "allowMultipleAllocations: true, capacity: {memory: {value: 10Gi}}")
	const part = anyGPU + ", capacity: {requests: {memory: 4Gi}}"
	place(t, s, claiming("first", "x", part), "b")
	place(t, s, claiming("sharer", "x", part), "b")
	place(t, s, claiming("second", "w", part), "b")
	place(t, s, claiming("third", "z", part), "")
}

func TestTheClustersOwnClaimsHoldDevices(t *testing.T) {
	s := withDevice(t, "", `{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: held, namespace: other},
  status: {allocation: {devices: {results: [{request: gpu, driver: example.com, pool: b, device: gpu-0}]}}}}`)
	place(t, s, claiming("web", "x", anyGPU), "")
}

func TestAMissingDeviceClassRefusesEveryNode(t *testing.T) {
	s, request := withDevice(t, ""), claiming("web", "x", "deviceClassName: missing")
	if _, rule := refusal(t, s, request); rule.Filter != cause.NodesLackDevices {
		t.Errorf("got %s", rule.Filter)
	}
	place(t, s, Request{Pod: request.Pod}, "a")
}
