package gpuuse

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// Use is what the samples tell of one pod's cards.
type Use struct {
	// Missing says why Used is not known, and is empty if it is.
	Missing string
	// Used, Idle and Unmeasured are shares of what the pod holds, from 0 to 1. Idle counts the cards that do nothing at all.
	Used, Idle, Unmeasured float64
	// Through is the time up to which all of its cards are measured.
	Through time.Time

	cards []*card
}

// StayedIdle reports whether no card has been used after since, and all have been measured without a gap after through.
func (u Use) StayedIdle(since, through time.Time) bool {
	return u.Missing == "" && !slices.ContainsFunc(u.cards, func(c *card) bool { return c.usedAfter(since) || !c.measuredFrom(through) })
}

// UsedBy reports whether any series of a pod's name shows use after since. The pod may have ended.
func (s *Samples) UsedBy(pod types.NamespacedName, since time.Time) bool {
	return slices.ContainsFunc(s.named[pod], func(one *series) bool { return one.usedAfter(since) })
}

// Measure wants all of the cluster's holders, to know who shares a card. It may be called once.
func (s *Samples) Measure(holders []accelerator.Holder, now time.Time) map[types.UID]Use {
	holders = slices.DeleteFunc(slices.Clone(holders), func(h accelerator.Holder) bool { return h.Pod == nil })
	cards := make([][]*card, len(holders))
	for i, h := range holders {
		cards[i] = s.cardsOf(h.Pod, now)
		for _, c := range cards[i] {
			c.holders++
		}
	}
	uses := make(map[types.UID]Use, len(holders))
	for i, h := range holders {
		uses[h.Pod.UID] = useOf(h, cards[i], now)
	}
	return uses
}

// cardsOf goes by HAMi's record where there is one: the kubelet, which the exporter asks, does not know which cards HAMi chose.
func (s *Samples) cardsOf(pod *corev1.Pod, now time.Time) (cards []*card) {
	if recorded := gpu.Held(pod); len(recorded) > 0 {
		for uuid := range recorded {
			if c := s.cards[cardID{uuid: uuid}]; c != nil {
				cards = append(cards, c)
			}
		}
		return cards
	}
	for _, one := range s.named[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] {
		// An earlier pod may have had the same name.
		own := one.last().After(pod.CreationTimestamp.Time) && cmp.Or(one.podUID, pod.UID) == pod.UID
		if own && one.isCurrent(now) && !slices.Contains(cards, one.card) {
			cards = append(cards, one.card)
		}
	}
	return cards
}

func useOf(h accelerator.Holder, cards []*card, now time.Time) Use {
	recorded := len(gpu.Held(h.Pod))
	held := cmp.Or(recorded, h.Devices)
	if len(cards) > held {
		return Use{Unmeasured: 1, Missing: fmt.Sprintf("Prometheus has series of more cards for pod %s than it holds, which may be another cluster's", h.Pod.Name)}
	}
	u := Use{cards: cards, Through: now}
	share, measured, idle, blurred := min(1, h.Amounts.Cards()/float64(held)), 0, 0, 0
	for _, c := range cards {
		p := c.presentSince(h.Pod.CreationTimestamp.Time, now)
		switch {
		case p.through.IsZero():
			continue
		case p.idle:
			idle++
		// Under time-slicing and MPS, the exporter may name only one of a card's pods.
		case c.holders > 1 || share < 1 && c.slice == "" && recorded == 0:
			blurred++
		case c.slice != "":
			u.Used += p.use / float64(held)
		default:
			u.Used += min(1, p.use/share) / float64(held)
		}
		if measured++; p.through.Before(u.Through) {
			u.Through = p.through
		}
	}
	u.Idle, u.Unmeasured = float64(idle)/float64(held), float64(held-measured+blurred)/float64(held)
	switch {
	case measured == 0:
		u.Missing = "Prometheus has no current series for pod " + h.Pod.Name
	case measured < held:
		u.Missing = fmt.Sprintf("Prometheus has current series for only %d of the %d cards of pod %s", measured, held, h.Pod.Name)
	case blurred > 0:
		u.Missing = fmt.Sprintf("pod %s shares a card that is in use, and its own part of that cannot be told apart", h.Pod.Name)
	}
	return u
}
