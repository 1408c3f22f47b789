package snapshot_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/snapshot"
)

const twoDevices = `
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {selectors: [{cel: {expression: 'device.driver == "example.com"'}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node-1}
spec: {driver: example.com, nodeName: node-1, pool: {name: node-1, generation: 1, resourceSliceCount: 1}, devices: [{name: one}, {name: two}]}
`

func claimingPod(devices int, setting string) string {
	return fmt.Sprintf(`
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu}
spec:
  spec:
    devices:
      requests: [{name: gpu, exactly: {deviceClassName: gpu, count: %d}}]
      config: [{opaque: {driver: example.com, parameters: {setting: %s}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: app}
spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}], containers: [{name: c, image: app}]}
`, devices, setting)
}

func verdictOn(t *testing.T, source snapshot.Source, namespace string, devices int) report.Verdict {
	stated := must(snapshot.Parse(namespace, strings.NewReader(claimingPod(devices, "own"))))(t)
	objects := append(stated.List(snapshot.ResourceClaimTemplate, namespace), stated.List(snapshot.Pod, namespace)...)
	release := rehearse.Release{Namespace: namespace, Applier: rehearse.Kubectl{}}
	for _, object := range objects {
		object.SetUID("")
		object.SetResourceVersion("")
		release.Objects = append(release.Objects, rehearse.Object{Unstructured: object})
	}
	read := must(source.Extend(t.Context(), must(source.Read(t.Context(), namespace))(t), namespace, objects))(t)
	_, result, err := rehearse.NewWorld(read).Apply(t.Context(), release)
	if err != nil {
		t.Fatal(err)
	}
	return result.Verdict()
}

func TestEverySourceShowsTheDeviceThatANeighbourHolds(t *testing.T) {
	c := sandboxtest.Private(t, sandbox.Options{})
	own, neighbour := c.Namespace(t), c.Namespace(t)
	c.Apply(t, "", twoDevices)
	c.Apply(t, neighbour, claimingPod(1, "neighbours-licence"))
	admin, watcher, credentials := must(snapshot.Connect(c.Config))(t), must(snapshot.Watch(c.Config))(t), tenant(t, c.Cluster, own)
	defer watcher.Close()
	watched := must(watcher.For(credentials))(t)
	sandboxtest.Eventually(t, func() error {
		if podsOnNodes(must(watched.Read(t.Context(), own))(t), neighbour) == 0 || verdictOn(t, watched, own, 2) != report.Fails {
			return errors.New("the neighbour has no device yet")
		}
		return nil
	})
	var file bytes.Buffer
	if err := must(admin.ReadAll(t.Context(), own))(t).Write(&file, true); err != nil || strings.Contains(file.String(), "neighbours-licence") {
		t.Fatalf("the file holds what a neighbour tells its driver, or %v", err)
	}
	for name, source := range map[string]snapshot.Source{"listed": admin, "watched": watched, "saved": must(snapshot.Parse(own, &file))(t)} {
		if one, two := verdictOn(t, source, own, 1), verdictOn(t, source, own, 2); one != report.Runs || two != report.Fails {
			t.Errorf("%s: one device %s, and two %s", name, one, two)
		}
	}
	if got := verdictOn(t, must(snapshot.Connect(credentials))(t), own, 2); got != report.Unknown {
		t.Errorf("a tenant who can read no slices gets %s", got)
	}
	if must(admin.Read(t.Context(), own))(t).Knows(snapshot.ResourceSlice, "") {
		t.Error("a check without claims reads the slices")
	}
}
