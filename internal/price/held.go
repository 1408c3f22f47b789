package price

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/berth-sh/berth/internal/accelerator"
)

// Held is how much of each item is held at one moment.
type Held map[Item]float64

// AddPods adds the CPUs and the memory of so many like pods.
func (h Held) AddPods(pod *corev1.Pod, count int) {
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})
	h.add(CPU, requests.Cpu().AsApproximateFloat64()*float64(count))
	h.add(Memory, requests.Memory().AsApproximateFloat64()/(1<<30)*float64(count))
}

// AddCards adds accelerators.
func (h Held) AddCards(amounts accelerator.Amounts) {
	for _, amount := range amounts {
		h.add(cardOf(amount), amount.Cards)
	}
}

func (h Held) add(item Item, amount float64) {
	if amount > 0 {
		h[item] += amount
	}
}

func cardOf(amount accelerator.Amount) Item {
	return Item{Resource: accelerator.WholeCard(amount.Resource), Type: amount.Type}
}

// perDay leaves out what has no price.
func (l PriceList) perDay(held Held) (cost float64, unpriced []string) {
	for item, amount := range held {
		if each := l.Of(item); each != nil {
			cost += 24 * amount * *each
		} else {
			unpriced = append(unpriced, item.Name())
		}
	}
	return math.Round(cost*1e6) / 1e6, unpriced
}
