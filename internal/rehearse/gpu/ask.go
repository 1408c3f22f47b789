package gpu

import (
	"slices"
	"sort"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Ask is what a pod asks of shared cards, whatever their size. It is a stored format.
type Ask struct {
	Containers []ContainerAsk `json:"containers"`
	// Picks are the annotations with which it picks or shuns cards.
	Picks map[string]string `json:"picks,omitempty"`
}

// ContainerAsk is what one container asks of each of its cards. Memory is in MiB. If it is 0, Percentage counts.
type ContainerAsk struct {
	Cards      int64 `json:"cards"`
	Memory     int64 `json:"memory,omitempty"`
	Percentage int64 `json:"percentage,omitempty"`
	Cores      int64 `json:"cores,omitempty"`
}

func (c ContainerAsk) demand() demand {
	return demand{cards: c.Cards, memory: c.Memory, percentage: c.Percentage, cores: c.Cores}
}

// AskOf is nil for a pod that holds no shared card. Init containers count only where no other container asks.
func AskOf(placed *corev1.Pod) *Ask {
	demands := demandsOf(placed)
	if len(Held(placed)) == 0 || len(demands) == 0 {
		return nil
	}
	ask := &Ask{}
	for i, d := range demands {
		if !d.isInit() || i == len(demands)-1 {
			ask.Containers = append(ask.Containers, ContainerAsk{Cards: d.cards, Memory: d.memory, Percentage: d.percentage, Cores: d.cores})
		}
	}
	for key, value := range placed.Annotations {
		if strings.HasPrefix(key, "nvidia.com/use-") || strings.HasPrefix(key, "nvidia.com/nouse-") {
			if ask.Picks == nil {
				ask.Picks = map[string]string{}
			}
			ask.Picks[key] = value
		}
	}
	return ask
}

// Whole reports whether it takes all the memory of each of its cards.
func (a Ask) Whole() bool {
	return !slices.ContainsFunc(a.Containers, func(c ContainerAsk) bool { return c.Memory > 0 || c.Percentage < 100 })
}

func (a Ask) usable(cards []Card) []Card {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: a.Picks}}
	return slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return !c.Healthy || len(a.Picks) > 0 && !wanted(pod, c) })
}

// Least is the least that one pod takes of a node's cards in all.
func (a Ask) Least(cards []Card) (total Share) {
	if cards = a.usable(cards); len(cards) == 0 {
		return total
	}
	smallest := slices.MinFunc(cards, func(a, b Card) int { return int(a.Memory - b.Memory) })
	for _, c := range a.Containers {
		each := c.demand().on(smallest)
		total = total.Plus(Share{Slots: c.Cards, Memory: each.Memory * c.Cards, Cores: each.Cores * c.Cards})
	}
	return total
}

// Room is an upper bound on how many such pods a node's cards take. It is exact for a pod with one container that asks.
func (a Ask) Room(cards []Card) int64 {
	cards, pods := a.usable(cards), int64(1<<20)
	for _, c := range a.Containers {
		shares := make([]int64, len(cards))
		for i, card := range cards {
			for share := c.demand().on(card); card.admits(share); card.Used = card.Used.Plus(share) {
				shares[i]++
			}
		}
		// A container's shares lie on distinct cards, so n pods can use at most n of each card.
		pods = int64(sort.Search(int(pods), func(fewer int) bool {
			usable := int64(0)
			for _, room := range shares {
				usable += min(room, int64(fewer+1))
			}
			return usable < int64(fewer+1)*c.Cards
		}))
	}
	return pods
}
