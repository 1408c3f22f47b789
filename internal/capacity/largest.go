package capacity

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/grant"
)

// LargestPod is a pod that fits on one node, with all of these amounts at once.
type LargestPod struct {
	By        corev1.ResourceName             `json:"by" doc:"The resource of which no pod could have more"`
	Node      string                          `json:"node"`
	Taints    []string                        `json:"taints,omitempty" doc:"What it must tolerate"`
	Resources map[corev1.ResourceName]float64 `json:"resources" doc:"Where HAMi shares GPUs, nvidia.com/gpumem is for each card"`
}

func largest(nodes []NodeCapacity) []LargestPod {
	candidates, best := []LargestPod{}, []LargestPod{}
	for _, node := range nodes {
		candidates = append(candidates, fitting(node)...)
	}
	for _, by := range append([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, GPU, GPUMemory}, otherAccelerators(candidates)...) {
		var winner LargestPod
		for _, pod := range candidates {
			// GPU nodes are often tainted and GPU pods tolerate that. Other pods should stay away.
			allowed := len(pod.Taints) == 0 || grant.IsAccelerator(string(by))
			if allowed && pod.Resources[by] > winner.Resources[by] {
				winner = pod
			}
		}
		if winner.By = by; winner.Node != "" {
			best = append(best, winner)
		}
	}
	return best
}

func otherAccelerators(pods []LargestPod) []corev1.ResourceName {
	names := sets.New[corev1.ResourceName]()
	for _, pod := range pods {
		for name := range pod.Resources {
			// A DeviceClass goes by its quota key, which reads as an extended resource.
			if name != GPU && grant.IsCard(string(name)) {
				names.Insert(name)
			}
		}
	}
	return sets.List(names)
}

// fitting are the pods that would fill a node. With shared GPUs, more cards can mean less memory on each.
func fitting(node NodeCapacity) []LargestPod {
	free := amounts{}
	for _, use := range node.Resources {
		free[use.Resource] = use.Free
	}
	if node.Closed != "" || free[corev1.ResourcePods] < 1 {
		return nil
	}
	delete(free, corev1.ResourcePods)
	if free[GPU] == 0 {
		delete(free, GPU)
		delete(free, GPUMemory)
	}
	var pods []LargestPod
	for i, memory := range freeCardMemory(node.Cards) {
		shared := maps.Clone(free)
		shared[GPU], shared[GPUMemory] = float64(i+1), memory
		pods = append(pods, LargestPod{Node: node.Name, Taints: node.Taints, Resources: shared})
	}
	return append(pods, LargestPod{Node: node.Name, Taints: node.Taints, Resources: free})
}

// freeCardMemory is that of each card that takes another container, the most first.
func freeCardMemory(cards []CardCapacity) []float64 {
	var all []float64
	for _, card := range cards {
		if card.Healthy && card.Slots.Free > 0 && card.Memory.Free > 0 && (card.Cores.Free > 0 || card.Cores.Total == 0) {
			all = append(all, card.Memory.Free)
		}
	}
	slices.Sort(all)
	slices.Reverse(all)
	return all
}
