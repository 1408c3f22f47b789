package accelerator_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/snapshot"
)

func node(name, metadata, allocatable string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s, %s}, status: {allocatable: {%s}}}\n", name, metadata, allocatable)
}

func pod(name, metadata, requests string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: lab, name: %[1]s, uid: %[1]s, %[2]s}, spec: {nodeName: a, containers: [{name: c, resources: {requests: {%[3]s}, limits: {%[3]s}}}]}}\n",
		name, metadata, requests)
}

func read(t *testing.T, documents ...string) *accelerator.Inventory {
	t.Helper()
	snap, err := snapshot.Parse("lab", strings.NewReader("{apiVersion: v1, kind: Namespace, metadata: {name: lab}}\n"+strings.Join(documents, "")))
	if err != nil {
		t.Fatal(err)
	}
	return accelerator.Read(snap)
}

func words(amounts accelerator.Amounts) string {
	var all []string
	for _, amount := range amounts {
		all = append(all, fmt.Sprint(accelerator.Round(amount.Cards), " ", amount.Type))
	}
	return strings.Join(all, ", ")
}

func holders(in *accelerator.Inventory) string {
	var all []string
	for _, holder := range in.Holders() {
		name := "nobody"
		if holder.Pod != nil {
			name = holder.Pod.Name
		}
		all = append(all, name+": "+words(holder.Amounts))
	}
	return strings.Join(all, "; ")
}

const hami = `annotations: {hami.io/node-nvidia-register: '[
  {"id": "A", "count": 10, "devmem": 40000, "devcore": 100, "type": "NVIDIA-NVIDIA A100-SXM4-40GB", "health": true},
  {"id": "B", "count": 10, "devmem": 16000, "devcore": 100, "type": "NVIDIA-Tesla T4", "health": true}]'}`

func TestWhatAPodHoldsOfItsNode(t *testing.T) {
	labels := func(text string) string { return "labels: {" + text + "}" }
	allocated := func(text string) string { return "annotations: {hami.io/vgpu-devices-allocated: '" + text + "'}" }
	for name, c := range map[string]struct{ node, allocatable, pod, requests, held, total string }{
		"no label": {"", "nvidia.com/gpu: 4", "", "nvidia.com/gpu: 2", "2 nvidia.com/gpu", "4 nvidia.com/gpu"},
		"the vendor's label before the cloud's": {
			labels("nvidia.com/gpu.product: NVIDIA-L4, cloud.google.com/gke-accelerator: nvidia-l4, nvidia.com/gpu.replicas: '1'"), "nvidia.com/gpu: 4",
			"", "nvidia.com/gpu: 1", "1 NVIDIA-L4", "4 NVIDIA-L4",
		},
		"a label that names no product": {labels("k8s.amazonaws.com/accelerator: 'true'"), "nvidia.com/gpu: 1", "", "nvidia.com/gpu: 1", "1 nvidia.com/gpu", "1 nvidia.com/gpu"},
		"time-slicing": {
			labels("nvidia.com/gpu.product: Tesla-T4-SHARED, nvidia.com/gpu.replicas: '4'"), "nvidia.com/gpu: 8", "", "nvidia.com/gpu: 1", "0.25 Tesla-T4", "2 Tesla-T4",
		},
		"renamed replicas beside whole cards": {
			labels("nvidia.com/gpu.product: Tesla-T4, nvidia.com/gpu.replicas: '10'"), "nvidia.com/gpu: 1, nvidia.com/gpu.shared: 10",
			"", "nvidia.com/gpu.shared: 1", "0.1 Tesla-T4", "1 Tesla-T4, 1 Tesla-T4",
		},
		"MIG, single": {
			labels("nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB-MIG-1g.5gb"), "nvidia.com/gpu: 7", "", "nvidia.com/gpu: 1", "0.143 NVIDIA-A100-SXM4-40GB", "1 NVIDIA-A100-SXM4-40GB",
		},
		"MIG, mixed and replicated, on a card of four slices": {
			labels("nvidia.com/mig-2g.12gb.product: NVIDIA-A30-MIG-2g.12gb-SHARED, nvidia.com/mig-2g.12gb.replicas: '2'"), "nvidia.com/mig-2g.12gb: 4",
			"", "nvidia.com/mig-2g.12gb: 1", "0.25 NVIDIA-A30", "1 NVIDIA-A30",
		},
		"MIG without labels": {"", "nvidia.com/mig-3g.20gb: 2", "", "nvidia.com/mig-3g.20gb: 1", "0.429 nvidia.com/gpu", "0.857 nvidia.com/gpu"},
		"GKE's slices, shared": {
			labels("cloud.google.com/gke-accelerator: nvidia-tesla-a100, cloud.google.com/gke-gpu-partition-size: 1g.5gb, cloud.google.com/gke-max-shared-clients-per-gpu: '2'"),
			"nvidia.com/gpu: 14", "", "nvidia.com/gpu: 1", "0.071 nvidia-tesla-a100", "1 nvidia-tesla-a100",
		},
		"HAMi, by the larger of memory and cores": {
			hami, "nvidia.com/gpu: 20", allocated("A,NVIDIA,4000,30:B,NVIDIA,8000,30:;"), "nvidia.com/gpu: 2, nvidia.com/gpucores: 30",
			"0.3 NVIDIA-A100-SXM4-40GB, 0.5 Tesla-T4", "1 NVIDIA-A100-SXM4-40GB, 1 Tesla-T4",
		},
		"HAMi's record on a node that it does not manage": {
			"", "nvidia.com/gpu: 4, nvidia.com/gpumem: 160000", allocated("A,NVIDIA,1,0:;"), "nvidia.com/gpu: 1, nvidia.com/gpumem: 1", "1 nvidia.com/gpu", "4 nvidia.com/gpu",
		},
		"AMD":                   {labels("amd.com/gpu.product-name: AMD_Instinct_MI300X_OAM"), "amd.com/gpu: 8", "", "amd.com/gpu: 4", "4 AMD_Instinct_MI300X_OAM", "8 AMD_Instinct_MI300X_OAM"},
		"TPUs":                  {labels("cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice"), "google.com/tpu: 4", "", "google.com/tpu: 4", "4 tpu-v5p-slice", "4 tpu-v5p-slice"},
		"cores of Neuron chips": {"", "aws.amazon.com/neuron: 2, aws.amazon.com/neuroncore: 4", "", "aws.amazon.com/neuroncore: 1", "0.5 aws.amazon.com/neuron", "2 aws.amazon.com/neuron"},
		"memory without a count": {
			"", "aliyun.com/gpu-count: 2, aliyun.com/gpu-mem: 32", "", "aliyun.com/gpu-mem: 4", "0.25 aliyun.com/gpu-count", "2 aliyun.com/gpu-count",
		},
		"percent without a count": {"", "tencent.com/vcuda-core: 200", "", "tencent.com/vcuda-core: 30", "0.3 tencent.com/vcuda-core", ""},
		"no accelerators":         {"", "rdma/hca: 1, vpc.amazonaws.com/pod-eni: 9", "", "cpu: 1, rdma/hca: 1, vpc.amazonaws.com/pod-eni: 1, hugepages-2Mi: 2Mi", "", ""},
	} {
		in := read(t, node("a", c.node, c.allocatable), pod("p", c.pod, c.requests))
		if held, total := strings.TrimPrefix(holders(in), "p: "), words(in.Total()); held != c.held || total != c.total {
			t.Errorf("%s: holds %q of %q, want %q of %q", name, held, total, c.held, c.total)
		}
	}
}

const devices = `---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu.nvidia.com}, spec: {extendedResourceName: nvidia.com/gpu}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: a}
spec:
  driver: gpu.nvidia.com
  nodeName: a
  pool: {name: a, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: whole, attributes: {productName: {string: NVIDIA H100}}}
  - {name: slice, attributes: {productName: {string: NVIDIA H100}, profile: {string: 2g.20gb}}}
  - {name: divisible, allowMultipleAllocations: true, attributes: {productName: {string: NVIDIA L4}}, capacity: {memory: {value: 24Gi}}}
`

func claim(name, result string, users ...string) string {
	for i, user := range users {
		users[i] = fmt.Sprintf("{resource: pods, name: %[1]s, uid: %[1]s}", user)
	}
	return fmt.Sprintf(`---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {namespace: lab, name: %s}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu.nvidia.com, count: 1}}]}},
  status: {reservedFor: [%s], allocation: {devices: {results: [{request: r, pool: a, %s}]}}}}
`, name, strings.Join(users, ", "), result)
}

func TestAClaimCountsOnce(t *testing.T) {
	const nvidia = "driver: gpu.nvidia.com, "
	for want, documents := range map[string][]string{
		"p: 0.5 NVIDIA-H100; q: 0.5 NVIDIA-H100": {pod("p", "", ""), pod("q", "", ""), claim("c", nvidia+"device: whole", "p", "q", "ended")},
		"p: 1 NVIDIA-H100":                       {pod("p", "", "nvidia.com/gpu: 1"), claim("made-by-the-scheduler", nvidia+"device: whole", "p")},
		"nobody: 0.286 NVIDIA-H100":              {claim("c", nvidia+"device: slice")},
		"p: 0.25 NVIDIA-L4":                      {pod("p", "", ""), claim("c", nvidia+"device: divisible, consumedCapacity: {memory: 6Gi}", "p")},
		"nobody: 1 nvidia.com/gpu":               {claim("c", nvidia+"device: withdrawn")},
		"":                                       {claim("watches", nvidia+"device: whole, adminAccess: true"), claim("nic", "driver: dra.net, device: eth1")},
	} {
		in := read(t, append(documents, node("a", "", "cpu: 1"), devices)...)
		if got := holders(in); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := words(in.Total()); got != "1.286 NVIDIA-H100, 1 NVIDIA-L4" {
			t.Errorf("the cluster has %s", got)
		}
	}
}

func TestWhatAPodWithoutANodeCouldGet(t *testing.T) {
	plugins := read(t,
		node("a", "labels: {nvidia.com/gpu.product: NVIDIA-L4}", "nvidia.com/gpu: 1"),
		node("b", "labels: {nvidia.com/gpu.product: NVIDIA-H100, pool: big}", "nvidia.com/gpu: 8"))
	drivers := read(t, node("a", "", "cpu: 1"), devices)
	for _, c := range []struct {
		in                   *accelerator.Inventory
		selector, asks, want string
	}{
		{plugins, "", "nvidia.com/gpu: 1", "1 NVIDIA-L4 | 1 NVIDIA-H100"},
		{plugins, "", "nvidia.com/gpu: 2", "2 NVIDIA-H100"},
		{plugins, "pool: big", "nvidia.com/gpu: 1", "1 NVIDIA-H100"},
		{plugins, "cloud.google.com/gke-accelerator: nvidia-b200", "nvidia.com/gpu: 1", "1 nvidia-b200"},
		{plugins, "", "cpu: 1", ""},
		{read(t, node("a", hami, "nvidia.com/gpu: 20")), "", "nvidia.com/gpumem: 20000", "0.5 NVIDIA-A100-SXM4-40GB"},
		{drivers, "", "nvidia.com/gpu: 2", "2 NVIDIA-H100 | 0.571 NVIDIA-H100 | 2 NVIDIA-L4"},
	} {
		var asking corev1.Pod
		if err := yaml.Unmarshal(fmt.Appendf(nil, "spec: {nodeSelector: {%s}, containers: [{name: c, resources: {requests: {%s}, limits: {%[2]s}}}]}", c.selector, c.asks), &asking); err != nil {
			t.Fatal(err)
		}
		if got := choices(c.in.Choices(&asking)); got != c.want {
			t.Errorf("%s {%s}: got %q, want %q", c.asks, c.selector, got, c.want)
		}
	}
	var asking resourcev1.ResourceClaim
	if err := yaml.Unmarshal([]byte(`spec: {devices: {requests: [{name: r, firstAvailable: [
  {name: a, deviceClassName: gpu.nvidia.com, count: 3, selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].productName == 'NVIDIA L4'"}}]},
  {name: b, deviceClassName: gpu.nvidia.com, count: 1}]}]}}`), &asking); err != nil {
		t.Fatal(err)
	}
	if got := choices(drivers.ClaimChoices(&asking)); got != "3 NVIDIA-L4" {
		t.Errorf("the claim could get %q", got)
	}
}

func choices(all []accelerator.Amounts) string {
	var worded []string
	for _, choice := range all {
		worded = append(worded, words(choice))
	}
	return strings.Join(worded, " | ")
}
