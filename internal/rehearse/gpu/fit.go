package gpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// fit gives each of a pod's containers its cards on one node. It returns a copy of the pod that
// records them as HAMi would, or else the demand that is not met. HAMi prefers the emptiest
// cards; with pack, fit prefers the fullest.
func fit(pod *corev1.Pod, cards []Card, pack bool) (*corev1.Pod, *demand) {
	cards = slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return !c.Healthy || !wanted(pod, c) })
	records := map[string]string{}
	for _, d := range demandsOf(pod) {
		prefer(cards, pack)
		pool := cards
		if d.isInit() {
			pool = slices.Clone(cards)
		}
		if records[d.container] = take(d, pool); records[d.container] == "" {
			return nil, &d
		}
	}
	return recorded(pod, records), nil
}

// Alone is the pod as it would be on a node that had no other, or nil if it would not fit there.
func Alone(pod *corev1.Pod, node *corev1.Node) *corev1.Pod {
	placed, _ := fit(pod, Registered(node), false)
	return placed
}

func prefer(cards []Card, pack bool) {
	slices.SortStableFunc(cards, func(a, b Card) int {
		if pack {
			a, b = b, a
		}
		return cmp.Compare(b.Free().Memory, a.Free().Memory)
	})
}

// Take returns the annotations of a pod that holds a share of each of a number of cards, or nil if too few have room. It changes the cards.
func Take(cards []Card, count int64, each Share, pack bool) map[string]string {
	prefer(cards, pack)
	record := take(demand{cards: count, memory: each.Memory, cores: each.Cores}, cards)
	if record == "" {
		return nil
	}
	return map[string]string{allocatedAnnotation: record + ";"}
}

// take charges the first cards that fit, and returns them in HAMi's notation, or "" if they are too few.
func take(d demand, cards []Card) string {
	var record strings.Builder
	taken := int64(0)
	for i, card := range cards {
		share := d.on(card)
		if !card.admits(share) {
			continue
		}
		cards[i].Used = card.Used.Plus(share)
		fmt.Fprintf(&record, "%s,NVIDIA,%d,%d:", card.ID, share.Memory, share.Cores)
		if taken++; taken == d.cards {
			return record.String()
		}
	}
	return ""
}

// admits reports whether one more container can have a share of the card.
func (c Card) admits(share Share) bool {
	free := c.Free()
	exclusive := c.Cores == 100 && share.Cores == 100
	exhausted := c.Cores > 0 && free.Cores == 0
	return c.Healthy && free.Slots > 0 && free.Memory >= share.Memory && free.Cores >= share.Cores &&
		!exhausted && (!exclusive || c.Used.Slots == 0)
}

// wanted applies the annotations with which a pod picks or shuns cards.
func wanted(pod *corev1.Pod, card Card) bool {
	passes := func(suffix string, matches func(string) bool) bool {
		use, shun := splitList(pod.Annotations["nvidia.com/use-"+suffix]), splitList(pod.Annotations["nvidia.com/nouse-"+suffix])
		return (len(use) == 0 || slices.ContainsFunc(use, matches)) && !slices.ContainsFunc(shun, matches)
	}
	return passes("gpuuuid", func(id string) bool { return id == card.ID }) &&
		passes("gputype", func(part string) bool { return strings.Contains(strings.ToUpper(card.Type), strings.ToUpper(part)) })
}

func recorded(pod *corev1.Pod, records map[string]string) *corev1.Pod {
	var text strings.Builder
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		text.WriteString(records[c.Name] + ";")
	}
	placed := *pod
	placed.Annotations = map[string]string{}
	maps.Copy(placed.Annotations, pod.Annotations)
	placed.Annotations[allocatedAnnotation] = text.String()
	return &placed
}
