package gpu

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The resources through which a container asks for cards, and the quota keys that HAMi enforces.
const (
	Count      corev1.ResourceName = "nvidia.com/gpu"
	Memory     corev1.ResourceName = "nvidia.com/gpumem"
	Percentage corev1.ResourceName = "nvidia.com/gpumem-percentage"
	Cores      corev1.ResourceName = "nvidia.com/gpucores"

	MemoryQuota = "limits." + Memory
	CoresQuota  = "limits." + Cores
)

// SchedulerName is the scheduler to which HAMi's webhook sends GPU pods.
const SchedulerName = "hami-scheduler"

// Demand is what one container asks of each of its cards.
type Demand struct {
	Container string
	// Path is the container's place in its pod, such as spec.containers[0].
	Path string
	Init bool
	// Cards is a number of distinct cards on one node.
	Cards int64
	// Memory is in MiB. If it is 0, Percentage of the card's memory is taken.
	Memory, Percentage int64
	Cores              int64
	// Whole says that the container takes all of each card's memory without having asked for that.
	Whole bool
}

// Demands lists the containers that ask for cards, init containers first.
func Demands(pod *corev1.Pod) []Demand {
	var demands []Demand
	for i, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		demand := demandOf(c)
		if demand.Cards <= 0 {
			continue
		}
		demand.Path = fmt.Sprintf("spec.containers[%d]", i-len(pod.Spec.InitContainers))
		if demand.Init = i < len(pod.Spec.InitContainers); demand.Init {
			demand.Path = fmt.Sprintf("spec.initContainers[%d]", i)
		}
		demands = append(demands, demand)
	}
	return demands
}

func demandOf(c corev1.Container) Demand {
	amount := func(name corev1.ResourceName) int64 {
		limit := c.Resources.Limits[name]
		// HAMi keeps amounts in 32 bits, so 16Gi becomes 0.
		return int64(max(0, int32(limit.Value())))
	}
	d := Demand{Container: c.Name, Cards: amount(Count), Memory: amount(Memory), Percentage: min(100, amount(Percentage)), Cores: min(100, amount(Cores))}
	stated := func(name corev1.ResourceName) bool { _, ok := c.Resources.Limits[name]; return ok }
	if !stated(Count) && slices.ContainsFunc([]corev1.ResourceName{Memory, Percentage, Cores}, stated) {
		d.Cards = 1
	}
	// HAMi's webhook gives all the cores to a container that takes all the memory and names no cores.
	if !stated(Cores) && (d.Percentage == 100 || !stated(Percentage) && !stated(Memory)) {
		d.Cores = 100
	}
	if d.Memory == 0 && d.Percentage == 0 {
		d.Percentage, d.Whole = 100, true
	}
	return d
}

// On is what the container would take of a card.
func (d Demand) On(card Card) Share {
	if d.Memory > 0 {
		return Share{Slots: 1, Memory: d.Memory, Cores: d.Cores}
	}
	return Share{Slots: 1, Memory: card.Memory * d.Percentage / 100, Cores: d.Cores}
}
