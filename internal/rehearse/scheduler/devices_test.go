package scheduler

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// withDevices has the devices on node b, and none on node a.
func withDevices(t *testing.T, devices string, more ...string) *Scheduler {
	return start(t, append(more, node("a", ""), node("b", ""),
		`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {selectors: [{cel: {expression: 'device.driver == "example.com"'}}]}}`,
		slice("b", devices))...)
}

func slice(node, devices string) string {
	return fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s},
  spec: {driver: example.com, nodeName: %[1]s, pool: {name: %[1]s, resourceSliceCount: 1}, devices: [%s]}}`, node, devices)
}

func deviceClaim(name, request string) string {
	return fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: %s}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, %s}}]}}}`, name, request)
}

func claiming(name, claim string) Request {
	return Request{Pod: pod(name, `resourceClaims: [{name: gpu, resourceClaimName: `+claim+`}]`)}
}

func many(n int, device string) string {
	var devices []string
	for i := range n {
		devices = append(devices, fmt.Sprintf("{name: gpu-%d, %s}", i, device))
	}
	return strings.Join(devices, ", ")
}

func TestADeviceIsTakenInItsForkUntilItsLastPodLeaves(t *testing.T) {
	s := withDevices(t, many(1, ""), deviceClaim("x", ""), deviceClaim("z", ""))
	earlier := fork(s)
	first := place(t, s, claiming("first", "x"), "b")
	if got := first.ResourceClaims[0].Status.Allocation; got.Devices.Results[0].Device != "gpu-0" {
		t.Errorf("got %v", got)
	}
	rival := claiming("rival", "z")
	place(t, s, rival, "")
	place(t, earlier, rival, "b")

	sharer := place(t, s, claiming("sharer", "x"), "b")
	later := fork(s)
	s.Vacate(first.Pod)
	place(t, s, rival, "")
	s.Vacate(sharer.Pod)
	place(t, s, rival, "b")
	place(t, later, rival, "")
}

func TestPodsShareADevicesCapacity(t *testing.T) {
	const part = "capacity: {requests: {memory: 4Gi}}"
	s := withDevices(t, many(1, "allowMultipleAllocations: true, capacity: {memory: {value: 10Gi}}"), deviceClaim("x", part), deviceClaim("w", part), deviceClaim("z", part))
	place(t, s, claiming("first", "x"), "b")
	place(t, s, claiming("sharer", "x"), "b")
	place(t, s, claiming("second", "w"), "b")
	place(t, s, claiming("third", "z"), "")
}

func TestAnotherNamespacesClaimHoldsItsDeviceUntilItsPodLeaves(t *testing.T) {
	s := withDevices(t, many(1, ""), deviceClaim("x", ""), theirs("trainer", "b", cpus(1)),
		`{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: held, namespace: other},
  status: {reservedFor: [{resource: pods, name: trainer}], allocation: {devices: {results: [{request: gpu, driver: example.com, pool: b, device: gpu-0}]}}}}`)
	c, rule := refusal(t, s, claiming("web", "x"))
	want := []cause.DeviceShortage{{
		Source: cause.Ref{Kind: snapshot.ResourceClaim, Namespace: "team", Name: "x"}, Request: "gpu", Class: "gpu", Count: 1, InClass: 1, Matching: 1, Node: "b", OnNode: 1, Outside: 1,
	}}
	if diff := cmp.Diff(want, rule.Devices); diff != "" || !c.Transient {
		t.Errorf("transient is %v: %s", c.Transient, diff)
	}
	if lasting, err := s.ExplainIfEmpty(claiming("web", "x").Pod); lasting != nil || err != nil {
		t.Errorf("on empty nodes: %v, %v", lasting, err)
	}
	s.Vacate(s.PodsOn("b")[0])
	place(t, s, claiming("web", "x"), "b")
}

func TestATaintRuleWithholdsADevice(t *testing.T) {
	s := withDevices(t, many(1, ""), deviceClaim("x", ""), deviceClaim("z", "tolerations: [{key: repair, operator: Exists}]"),
		`{apiVersion: resource.k8s.io/v1, kind: DeviceTaintRule, metadata: {name: repair}, spec: {deviceSelector: {pool: b}, taint: {key: repair, effect: NoSchedule}}}`)
	place(t, s, claiming("web", "x"), "")
	place(t, s, claiming("web", "z"), "b")
}

func TestASelectorThatFailsOnOneNodeKeepsThePodFromAll(t *testing.T) {
	s := withDevices(t, many(1, ""), slice("a", many(1, "attributes: {model: {string: large}}")),
		deviceClaim("x", `selectors: [{cel: {expression: 'device.attributes["example.com"].model == "large"'}}]`))
	if c, rule := refusal(t, s, claiming("web", "x")); rule.Filter != cause.DeviceRequestFails || !strings.Contains(c.Detail, "no such key: model") {
		t.Errorf("got %s: %s", rule.Filter, c.Detail)
	}
}

func TestTooFewOfManyDevicesAreCountedAndNotCombined(t *testing.T) {
	s := withDevices(t, many(30, ""), deviceClaim("x", "count: 31"))
	if _, rule := refusal(t, s, claiming("web", "x")); rule.Devices[0].Free != 30 || len(s.api.Gaps()) > 0 {
		t.Errorf("got %v, with gaps %v", rule.Devices, s.api.Gaps())
	}
}

func TestAnEndlessAllocationIsLeftUnchecked(t *testing.T) {
	s := withDevices(t, many(30, ""), deviceClaim("x", "count: 16"), deviceClaim("z", "count: 16"))
	request := claiming("web", "x")
	request.Pod.Spec.ResourceClaims = append(request.Pod.Spec.ResourceClaims, claiming("web", "z").Pod.Spec.ResourceClaims...)
	placement := place(t, s, request, "b")
	if gaps := s.api.Gaps(); len(gaps) != 1 || gaps[0].Reason != cause.AllocationTooCostly || placement.ResourceClaims[0].Status.Allocation != nil {
		t.Errorf("got gaps %v and claims %v", gaps, placement.ResourceClaims)
	}
}
