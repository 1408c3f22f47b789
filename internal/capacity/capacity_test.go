package capacity_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/capacity"
	"github.com/berth-sh/berth/internal/snapshot"
)

const gi = 1 << 30

type amounts = map[corev1.ResourceName]float64

var member = capacity.Viewpoint{Namespace: "mine", Workspaces: map[string]string{"mine": "us", "theirs": "rivals"}}

func node(name, allocatable, annotations, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s, annotations: {%s}}, spec: {%s}, status: {allocatable: {pods: 10, %s}}}\n", name, annotations, spec, allocatable)
}

func pod(namespace, name, requests, annotations, spec, phase string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, annotations: {%s}}, spec: {%s, containers: [{name: c, image: i, resources: {requests: {%s}}}]}, status: {phase: %s}}\n",
		namespace, name, annotations, spec, requests, phase)
}

func load(t *testing.T, documents ...string) *snapshot.Snapshot {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	if err := os.WriteFile(path, []byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: mine}\n"+strings.Join(documents, "")), 0o600); err != nil {
		t.Fatal(err)
	}
	snap, err := snapshot.Load("mine", path)
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

func busyNode(t *testing.T) *snapshot.Snapshot {
	t.Helper()
	return load(t,
		node("a", "cpu: 4, memory: 8Gi", "", ""),
		pod("mine", "one", "cpu: 100m", "", "nodeName: a, schedulerName: yunikorn", "Running"),
		pod("mine", "two", "cpu: 200m", "", "nodeName: a", "Pending"),
		pod("mine", "done", "cpu: 1", "", "nodeName: a", "Succeeded"),
		pod("theirs", "three", "cpu: 1, memory: 2Gi", "", "nodeName: a", "Running"),
		pod("monitoring", "four", "cpu: 2, memory: 7Gi", "", "nodeName: a", "Running"))
}

func TestUseIsDividedByHolder(t *testing.T) {
	want := []capacity.ResourceUse{
		{Resource: "cpu", Total: 4, Own: 0.3, Workspaces: 1, Unmanaged: 2, Free: 0.7},
		{Resource: "memory", Total: 8 * gi, Workspaces: 2 * gi, Unmanaged: 7 * gi, Free: 0},
		{Resource: "pods", Total: 10, Own: 2, Workspaces: 1, Unmanaged: 1, Free: 6},
	}
	if diff := cmp.Diff(want, capacity.Of(busyNode(t), member).Nodes[0].Resources); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAdminsSeeNames(t *testing.T) {
	admin := member
	admin.Names = true
	for _, from := range []capacity.Viewpoint{member, admin} {
		text, err := json.Marshal(capacity.Of(busyNode(t), from))
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"theirs", "rivals", "monitoring"} {
			if strings.Contains(string(text), name) != from.Names {
				t.Errorf("with Names %v, %q is wrongly shown or hidden in %s", from.Names, name, text)
			}
		}
	}
}

func TestYuniKornIsExplainedOnlyWhereItRuns(t *testing.T) {
	if notes := capacity.Of(busyNode(t), member).Notes; len(notes) != 1 || !strings.Contains(notes[0], "placed 1 pod here, and other schedulers 3") {
		t.Errorf("notes = %q", notes)
	}
	if notes := capacity.Of(load(t, node("a", "cpu: 4", "", "")), member).Notes; len(notes) != 0 {
		t.Errorf("notes = %q", notes)
	}
}

func TestLargestPodFitsOneOpenNode(t *testing.T) {
	snap := load(t,
		node("cordoned", "cpu: 99, memory: 99Gi", "", "unschedulable: true"),
		node("gpu", "cpu: 64, memory: 64Gi, nvidia.com/gpu: 2", "", "taints: [{key: gpu, effect: NoSchedule}]"),
		node("tall", "cpu: 2, memory: 16Gi", "", ""),
		node("wide", "cpu: 8, memory: 4Gi", "", ""))
	want := []capacity.LargestPod{
		{By: "cpu", Node: "wide", Resources: amounts{"cpu": 8, "memory": 4 * gi}},
		{By: "memory", Node: "tall", Resources: amounts{"cpu": 2, "memory": 16 * gi}},
		{By: capacity.GPU, Node: "gpu", Taints: []string{"gpu:NoSchedule"}, Resources: amounts{"cpu": 64, "memory": 64 * gi, capacity.GPU: 2}},
	}
	if diff := cmp.Diff(want, capacity.Of(snap, member).Largest); diff != "" {
		t.Error(diff)
	}
}

func TestSharedCardsDoNotAddUp(t *testing.T) {
	got := capacity.Of(load(t,
		node("a", "cpu: 1, nvidia.com/gpu: 20", `hami.io/node-nvidia-register: "GPU-0,10,40000,100,A100,0,true:GPU-1,10,40000,100,A100,0,true:"`, ""),
		pod("mine", "one", "", `hami.io/vgpu-devices-allocated: "GPU-0,NVIDIA,10000,0:;"`, "nodeName: a", "Running"),
		pod("theirs", "two", "", `hami.io/vgpu-devices-allocated: "GPU-1,NVIDIA,25000,50:;"`, "nodeName: a", "Running")), member)

	wantCard := capacity.ResourceUse{Resource: capacity.GPUMemory, Total: 40000, Workspaces: 25000, Free: 15000}
	if diff := cmp.Diff(wantCard, got.Nodes[0].Cards[1].Memory); diff != "" {
		t.Error(diff)
	}
	want := []capacity.LargestPod{
		{By: capacity.GPU, Node: "a", Resources: amounts{"cpu": 1, "memory": 0, capacity.GPU: 2, capacity.GPUMemory: 15000}},
		{By: capacity.GPUMemory, Node: "a", Resources: amounts{"cpu": 1, "memory": 0, capacity.GPU: 1, capacity.GPUMemory: 30000}},
	}
	if diff := cmp.Diff(want, got.Largest[1:]); diff != "" {
		t.Error(diff)
	}
}

func TestUnknownNodesAreNotShownAsFree(t *testing.T) {
	if got := capacity.Of(snapshot.Empty(), member); len(got.Nodes) != 0 || len(got.Unchecked) != 1 {
		t.Errorf("got %+v", got)
	}
}

const devices = `
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu.example.com}, spec: {selectors: [{cel: {expression: 'device.attributes["example.com"].type == "gpu"'}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: outdated},
  spec: {driver: example.com, nodeName: a, pool: {name: a, generation: 1}, devices: [{name: outdated, attributes: {type: {string: gpu}}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: a}, spec: {driver: example.com, nodeName: a, pool: {name: a, generation: 2}, devices: [
  {name: nic, attributes: {type: {string: nic}}}, {name: one, attributes: {type: {string: gpu}, productName: {string: Large}}, capacity: {memory: {value: 80Gi}}},
  {name: two, attributes: {type: {string: gpu}}}, {name: three, attributes: {type: {string: gpu}}},
  {name: four, attributes: {type: {string: gpu}}, taints: [{key: repair, effect: NoSchedule}]}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: fabric},
  spec: {driver: example.com, allNodes: true, pool: {name: fabric}, devices: [{name: far, attributes: {type: {string: gpu}}}]}}
`

func claim(namespace, result string) string {
	return fmt.Sprintf("---\n{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {namespace: %s, name: %[1]s}, status: {allocation: {devices: {results: [{driver: example.com, pool: a, %s}]}}}}\n", namespace, result)
}

func TestEveryAcceleratorShows(t *testing.T) {
	got := capacity.Of(load(t,
		node("a", "cpu: 4, memory: 8Gi, nvidia.com/mig-1g.5gb: 7", "", "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]"),
		pod("mine", "one", "nvidia.com/mig-1g.5gb: 2", "", "nodeName: a", "Running"),
		devices, claim("mine", "device: one"), claim("theirs", "device: two"), claim("monitoring", "device: three, adminAccess: true")), member)
	const class = "gpu.example.com.deviceclass.resource.k8s.io/devices"
	want := []capacity.ResourceUse{{Resource: class, Total: 4, Own: 1, Workspaces: 1, Free: 1}, {Resource: "nvidia.com/mig-1g.5gb", Total: 7, Own: 2, Free: 5}}
	if diff := cmp.Diff(want, got.Nodes[0].Resources[2:4]); diff != "" {
		t.Error(diff)
	}
	if len(got.Largest) != 2 || got.Largest[0].By != class || got.Largest[1].Resources["nvidia.com/mig-1g.5gb"] != 5 {
		t.Errorf("the largest pods are %+v", got.Largest)
	}
	if len(got.Notes) != 1 || !strings.Contains(got.Notes[0], "1 free") {
		t.Errorf("the notes are %q", got.Notes)
	}
	classes := []string{"gpu.example.com"}
	wantDevices := []capacity.DeviceCapacity{
		{Name: "one", Classes: classes, Model: "Large", Memory: 80 * gi, HeldBy: capacity.Own}, {Name: "two", Classes: classes, HeldBy: capacity.Workspaces},
		{Name: "three", Classes: classes}, {Name: "four", Classes: classes, Taints: []string{"repair:NoSchedule"}},
	}
	if diff := cmp.Diff(wantDevices, got.Nodes[0].Devices, cmpopts.IgnoreUnexported(capacity.DeviceCapacity{})); diff != "" {
		t.Error(diff)
	}
	if text, err := json.Marshal(got); err != nil || strings.Contains(string(text), "theirs") {
		t.Errorf("a member sees %s, %v", text, err)
	}
}

func TestDevicesWithUnknownClaimsAreNotShownAsFree(t *testing.T) {
	got := capacity.Of(load(t, node("a", "cpu: 4", "", ""), devices, `---
{apiVersion: berth.sh/v1, kind: Snapshot, metadata: {name: cluster}, spec: {podsOnNodes: true, read: [{kind: Node}, {kind: DeviceClass.resource.k8s.io}, {kind: ResourceSlice.resource.k8s.io}]}}`), member)
	if len(got.Nodes[0].Devices) != 0 || len(got.Unchecked) != 1 || got.Unchecked[0].What != "resourceclaims" {
		t.Errorf("got %+v", got)
	}
}
