// Package gpu models GPUs that HAMi shares between pods: the cards of a node, what pods hold of
// them, and whether one more pod fits. It follows HAMi v2.7 to v2.10 with its default settings.
package gpu

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

const (
	registerAnnotation  = "hami.io/node-nvidia-register"
	cordonAnnotation    = "hami.io/device-cordon"
	allocatedAnnotation = "hami.io/vgpu-devices-allocated"
)

// Card is one physical GPU. Memory is in MiB, and Cores in percent of its compute.
type Card struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Healthy bool   `json:"health"`
	// Slots is how many containers may share it.
	Slots  int64 `json:"count"`
	Memory int64 `json:"devmem"`
	Cores  int64 `json:"devcore"`
	// Used is the sum of the shares that pods hold.
	Used Share `json:"-"`
}

// Share is an amount of one card, or a sum over cards.
type Share struct {
	Slots, Memory, Cores int64
}

// Plus is the sum of two shares.
func (s Share) Plus(other Share) Share {
	return Share{s.Slots + other.Slots, s.Memory + other.Memory, s.Cores + other.Cores}
}

func (s Share) atLeast(other Share) Share {
	return Share{max(s.Slots, other.Slots), max(s.Memory, other.Memory), max(s.Cores, other.Cores)}
}

// Free is what no pod holds of the card.
func (c Card) Free() Share {
	return Share{max(0, c.Slots-c.Used.Slots), max(0, c.Memory-c.Used.Memory), max(0, c.Cores-c.Used.Cores)}
}

// Shared reports whether HAMi manages a node's cards.
func Shared(node *corev1.Node) bool {
	return node.Annotations[registerAnnotation] != ""
}

// Cards returns a node's cards with what its pods hold of them, or nil if HAMi has registered none.
func Cards(node fwk.NodeInfo) []Card {
	cards := Registered(node.Node())
	if len(cards) == 0 {
		return nil
	}
	for _, pod := range node.GetPods() {
		held := Held(pod.GetPod())
		for i := range cards {
			cards[i].Used = cards[i].Used.Plus(held[cards[i].ID])
		}
	}
	return cards
}

// Registered returns a node's cards as if it had no pod. It skips what it cannot read, as HAMi's scheduler does.
func Registered(node *corev1.Node) []Card {
	text := node.Annotations[registerAnnotation]
	var cards []Card
	if json.Unmarshal([]byte(text), &cards) != nil {
		cards = registeredBefore28(text)
	}
	cordoned := splitList(node.Annotations[cordonAnnotation])
	for i, card := range cards {
		cards[i].Healthy = card.Healthy && !slices.Contains(cordoned, card.ID)
	}
	return cards
}

func registeredBefore28(text string) []Card {
	var cards []Card
	for entry := range strings.SplitSeq(text, ":") {
		if f := strings.Split(entry, ","); len(f) >= 7 {
			cards = append(cards, Card{ID: f[0], Slots: number(f[1]), Memory: number(f[2]), Cores: number(f[3]), Type: f[4], Healthy: f[6] == "true"})
		}
	}
	return cards
}

// Held returns what a bound pod holds, by card ID.
func Held(pod *corev1.Pod) map[string]Share {
	text := strings.TrimSuffix(pod.Annotations[allocatedAnnotation], ";")
	if text == "" {
		return nil
	}
	containers := strings.Split(text, ";")
	// From v2.10 init containers are listed first. They run one at a time, before the others.
	inits := min(len(pod.Spec.InitContainers), max(0, len(containers)-len(pod.Spec.Containers)))
	held := sharesIn(strings.Join(containers[inits:], ":"))
	for _, container := range containers[:inits] {
		for id, share := range sharesIn(container) {
			held[id] = held[id].atLeast(share)
		}
	}
	return held
}

// Total is what bound pods hold of all cards together, which is what HAMi's quota counts.
func Total(pods ...*corev1.Pod) (total Share) {
	for _, pod := range pods {
		for _, share := range Held(pod) {
			total = total.Plus(share)
		}
	}
	return total
}

func sharesIn(text string) map[string]Share {
	shares := map[string]Share{}
	for entry := range strings.SplitSeq(text, ":") {
		if f := strings.Split(entry, ","); len(f) >= 4 {
			shares[f[0]] = shares[f[0]].Plus(Share{Slots: 1, Memory: number(f[2]), Cores: number(f[3])})
		}
	}
	return shares
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 32)
	return max(0, n)
}

func splitList(text string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(text, ", ", ","), func(r rune) bool { return r == ',' })
}
