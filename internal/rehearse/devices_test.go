package rehearse_test

import (
	"fmt"
	"testing"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
)

func twoDevices(t *testing.T) rehearse.World { return rehearse.NewWorld(twoDevicesCluster(t)) }

func twoDevicesCluster(t *testing.T, more ...string) *snapshot.Snapshot {
	return cluster(t, append(more, node("a", 8),
		`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}`,
		`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: a},
		  spec: {driver: example.com, nodeName: a, pool: {name: a, resourceSliceCount: 1}, devices: [{name: one}, {name: two}]}}`)...)
}

// withDevices has pods that claim one device each.
func withDevices(t *testing.T, name, namespace string, replicas int, more ...string) rehearse.Release {
	pods := app{kind: "Deployment", name: name, replicas: replicas, milliCPU: 1, pod: "resourceClaims: [{name: gpu, resourceClaimTemplateName: " + name + "}],"}
	r := named(name, manifests(t, append(more, pods.manifest(), `{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: `+name+`},
		spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}}`)...))
	r.Namespace = namespace
	return r
}

func autoscaler(name string, least, most int) string {
	return fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s},
		spec: {minReplicas: %d, maxReplicas: %d, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}}}`, name, least, most)
}

func TestEarlierReleasesHoldTheirDevices(t *testing.T) {
	for _, namespace := range []string{"team", "other"} {
		start, earlier := twoDevices(t), withDevices(t, "earlier", namespace, 1)
		applied, _ := apply(t, start, earlier)
		for replicas, want := range map[int]string{1: "", 2: "error schedule/resources"} {
			later := withDevices(t, "later", "team", replicas)
			_, result := apply(t, applied, later)
			expect(t, result, want)
			expectBeside(t, twoDevicesCluster(t), later, want, holdOf(t, twoDevicesCluster(t), earlier))
		}
		_, result := apply(t, start, withDevices(t, "later", "team", 2))
		expect(t, result, "")
	}
}

func TestAReleaseLeavesItsAutoscalersMinimumAndNotItsReach(t *testing.T) {
	for least, want := range map[int]string{1: "", 2: "error schedule/resources"} {
		start, earlier := twoDevices(t), withDevices(t, "earlier", "team", 1, autoscaler("earlier", least, 5))
		applied, result := apply(t, start, earlier)
		if reach, _ := result.Causes[len(result.Causes)-1].Rule.(cause.Reach); reach.Replicas != 2 || result.Placements[0].Pods != least {
			t.Errorf("got %+v and %+v", result.Causes, result.Placements)
		}
		later := withDevices(t, "later", "team", 1)
		expectBeside(t, twoDevicesCluster(t), later, want, result.Hold())
		_, result = apply(t, applied, later)
		expect(t, result, want)
	}
}
