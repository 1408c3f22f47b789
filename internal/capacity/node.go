package capacity

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// The resources of GPUs.
const (
	GPU       corev1.ResourceName = "nvidia.com/gpu"
	GPUMemory corev1.ResourceName = "nvidia.com/gpumem"
	GPUCores  corev1.ResourceName = "nvidia.com/gpucores"
)

type amounts = map[corev1.ResourceName]float64

func (v Viewpoint) node(info fwk.NodeInfo, devices []DeviceCapacity) NodeCapacity {
	node, held := info.Node(), heldByNamespace(info)
	n := NodeCapacity{Name: node.Name, Closed: closed(node), Taints: taints(node), Cards: v.cards(info), Devices: devices}
	totals := totalsOf(node, n.Cards)
	addDevices(devices, totals, held)
	for _, name := range shown(totals) {
		n.Resources = append(n.Resources, withoutTainted(v.divide(name, totals[name], held), devices))
	}
	if v.Names {
		for _, namespace := range slices.Sorted(maps.Keys(held)) {
			n.Holders = append(n.Holders, NodeHolder{Namespace: namespace, Workspace: v.Workspaces[namespace], Held: held[namespace]})
		}
	}
	return n
}

func (v Viewpoint) divide(name corev1.ResourceName, total float64, held map[string]amounts) ResourceUse {
	use := ResourceUse{Resource: name, Total: total, Free: total}
	for namespace, amounts := range held {
		v.charge(&use, namespace, amounts[name])
	}
	return use
}

// The groups of holders, as DeviceCapacity names them.
const (
	Own        = "own"
	Workspaces = "workspaces"
	Unmanaged  = "unmanaged"
)

func (v Viewpoint) groupOf(namespace string) string {
	switch {
	case namespace == v.Namespace:
		return Own
	case v.Workspaces[namespace] != "":
		return Workspaces
	}
	return Unmanaged
}

func (v Viewpoint) charge(use *ResourceUse, namespace string, amount float64) {
	switch v.groupOf(namespace) {
	case Own:
		use.Own = sum(use.Own, amount)
	case Workspaces:
		use.Workspaces = sum(use.Workspaces, amount)
	default:
		use.Unmanaged = sum(use.Unmanaged, amount)
	}
	use.Free = max(0, sum(use.Free, -amount))
}

// sum rounds to thousandths, as Kubernetes does, so that 0.1 and 0.2 CPUs make 0.3.
func sum(a, b float64) float64 { return math.Round((a+b)*1000) / 1000 }

func heldByNamespace(info fwk.NodeInfo) map[string]amounts {
	all := map[string]amounts{}
	for _, occupant := range info.GetPods() {
		pod := occupant.GetPod()
		if all[pod.Namespace] == nil {
			all[pod.Namespace] = amounts{}
		}
		for name, amount := range heldBy(pod, gpu.Shared(info.Node())) {
			all[pod.Namespace][name] = sum(all[pod.Namespace][name], amount)
		}
	}
	return all
}

func heldBy(pod *corev1.Pod, sharedGPUs bool) amounts {
	held := amounts{corev1.ResourcePods: 1}
	for name, quantity := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		held[name] = quantity.AsApproximateFloat64()
	}
	// HAMi's record knows what a request leaves open, such as a percentage or a whole card.
	if share := gpu.Total(pod); sharedGPUs && share.Slots > 0 {
		held[GPUMemory] = float64(share.Memory)
	}
	return held
}

func totalsOf(node *corev1.Node, cards []CardCapacity) amounts {
	totals := amounts{}
	for name, quantity := range node.Status.Allocatable {
		totals[name] = sum(0, quantity.AsApproximateFloat64())
	}
	if len(cards) > 0 {
		// The node's count of GPUs is of slots, which would mislead. The cards tell it properly.
		delete(totals, GPU)
		delete(totals, GPUCores)
		totals[GPUMemory] = 0
		for _, card := range cards {
			totals[GPUMemory] += card.Memory.Total
		}
	}
	return totals
}

// shown are CPU, memory, the node's devices, and pods.
func shown(totals amounts) []corev1.ResourceName {
	names := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		if strings.Contains(string(name), "/") && totals[name] > 0 {
			names = append(names, name)
		}
	}
	return append(names, corev1.ResourcePods)
}

func (v Viewpoint) cards(info fwk.NodeInfo) []CardCapacity {
	whole := func(name corev1.ResourceName, total int64) ResourceUse {
		return ResourceUse{Resource: name, Total: float64(total), Free: float64(total)}
	}
	var all []CardCapacity
	for i, card := range gpu.Cards(info) {
		c := CardCapacity{Index: i, Type: card.Type, Healthy: card.Healthy, Memory: whole(GPUMemory, card.Memory), Cores: whole(GPUCores, card.Cores), Slots: whole(GPU, card.Slots)}
		for _, occupant := range info.GetPods() {
			namespace, share := occupant.GetPod().Namespace, gpu.Held(occupant.GetPod())[card.ID]
			v.charge(&c.Memory, namespace, float64(share.Memory))
			v.charge(&c.Cores, namespace, float64(share.Cores))
			v.charge(&c.Slots, namespace, float64(share.Slots))
		}
		all = append(all, c)
	}
	return all
}

func closed(node *corev1.Node) string {
	if node.Spec.Unschedulable {
		return "cordoned"
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return "not-ready"
		}
	}
	return ""
}

func taints(node *corev1.Node) []string {
	var all []string
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			all = append(all, taint.ToString())
		}
	}
	return all
}
