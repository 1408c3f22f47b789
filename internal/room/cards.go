package room

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// cardStock is the GPUs that HAMi shares. On its nodes, a pod's cards count as slots, and their memory and cores in all.
type cardStock struct {
	nodes    []*framework.NodeInfo
	isShared []bool
	// registered and held cache what the annotations of nodes and pods say.
	registered map[int][]gpu.Card
	held       map[*corev1.Pod]map[string]gpu.Share
}

func newCardStock(nodes []*framework.NodeInfo) *cardStock {
	c := &cardStock{nodes: nodes, isShared: make([]bool, len(nodes)), registered: map[int][]gpu.Card{}, held: map[*corev1.Pod]map[string]gpu.Share{}}
	for n, node := range nodes {
		c.isShared[n] = gpu.Shared(node.Node())
	}
	return c
}

func (c *cardStock) shared(n int) bool { return c.isShared[n] }

// empty are a node's cards with nothing held. They are shared: do not change them.
func (c *cardStock) empty(n int) []gpu.Card {
	if _, known := c.registered[n]; !known {
		c.registered[n] = gpu.Registered(c.nodes[n].Node())
	}
	return c.registered[n]
}

func (c *cardStock) sharesOf(pod *corev1.Pod) map[string]gpu.Share {
	if _, known := c.held[pod]; !known {
		c.held[pod] = gpu.Held(pod)
	}
	return c.held[pod]
}

func (c *cardStock) heldBy(pod *corev1.Pod) (total gpu.Share) {
	for _, share := range c.sharesOf(pod) {
		total = total.Plus(share)
	}
	return total
}

// without are a node's cards once some of its pods have gone.
func (c *cardStock) without(n int, gone func(*corev1.Pod) bool) []gpu.Card {
	cards := slices.Clone(c.empty(n))
	for _, info := range c.nodes[n].Pods {
		if shares := c.sharesOf(info.GetPod()); len(shares) > 0 && !gone(info.GetPod()) {
			for i := range cards {
				cards[i].Used = cards[i].Used.Plus(shares[cards[i].ID])
			}
		}
	}
	return cards
}

func (c *cardStock) offered(n int, name corev1.ResourceName) (total, used int64) {
	for _, card := range c.without(n, func(*corev1.Pod) bool { return false }) {
		if card.Healthy {
			whole := part(gpu.Share{Slots: card.Slots, Memory: card.Memory, Cores: card.Cores}, name)
			total, used = total+whole, used+min(whole, part(card.Used, name))
		}
	}
	return total, used
}

var cardResources = []corev1.ResourceName{gpu.Memory, gpu.Cores, gpu.Count}

func part(share gpu.Share, name corev1.ResourceName) int64 {
	switch name {
	case gpu.Count:
		return share.Slots
	case gpu.Memory:
		return share.Memory
	case gpu.Cores:
		return share.Cores
	}
	return 0
}
