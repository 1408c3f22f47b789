package gpu

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/snapshot"
)

// The resources through which a container asks for cards.
const (
	Count      corev1.ResourceName = "nvidia.com/gpu"
	Memory     corev1.ResourceName = "nvidia.com/gpumem"
	Percentage corev1.ResourceName = "nvidia.com/gpumem-percentage"
	Cores      corev1.ResourceName = "nvidia.com/gpucores"
)

// demand is what one container asks of each of its cards.
type demand struct {
	// path is the container's place in its pod, such as spec.containers[0].
	container, path string
	// cards is a number of distinct cards on one node.
	cards int64
	// memory is in MiB. If it is 0, percentage of the card's memory is taken.
	memory, percentage, cores int64
	// whole says that the container takes all of each card's memory without having asked for that.
	whole bool
}

// demandsOf lists the containers that ask for cards, init containers first.
func demandsOf(pod *corev1.Pod) (demands []demand) {
	for path, c := range snapshot.Containers(&pod.Spec) {
		if d := demandOf(c); d.cards > 0 {
			d.path = path
			demands = append(demands, d)
		}
	}
	return demands
}

func demandOf(c *corev1.Container) demand {
	amount := func(name corev1.ResourceName) int64 {
		limit := c.Resources.Limits[name]
		// HAMi keeps amounts in 32 bits, so 16Gi becomes 0.
		return int64(max(0, int32(limit.Value())))
	}
	d := demand{container: c.Name, cards: amount(Count), memory: amount(Memory), percentage: min(100, amount(Percentage)), cores: min(100, amount(Cores))}
	stated := func(name corev1.ResourceName) bool { _, ok := c.Resources.Limits[name]; return ok }
	if !stated(Count) && slices.ContainsFunc([]corev1.ResourceName{Memory, Percentage, Cores}, stated) {
		d.cards = 1
	}
	// HAMi's webhook gives all the cores to a container that takes all the memory and names no cores.
	if !stated(Cores) && (d.percentage == 100 || !stated(Percentage) && !stated(Memory)) {
		d.cores = 100
	}
	if d.memory == 0 && d.percentage == 0 {
		d.percentage, d.whole = 100, true
	}
	return d
}

func (d demand) isInit() bool { return strings.HasPrefix(d.path, "spec.initContainers") }

// on is what the container would take of a card.
func (d demand) on(card Card) Share {
	if d.memory > 0 {
		return Share{Slots: 1, Memory: d.memory, Cores: d.cores}
	}
	return Share{Slots: 1, Memory: card.Memory * d.percentage / 100, Cores: d.cores}
}
