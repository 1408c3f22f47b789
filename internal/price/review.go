package price

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/wording"
)

// Unknown stands, in use from before Berth recorded them, for the instance, the deployer and the type. No instance's or user's name has a capital letter.
const Unknown = "Unknown"

// Review holds the list against the accelerators that the cluster has. A type that it lacks is no error, since nodes come and go.
func (p *Prices) Review(offered accelerator.Amounts) {
	types, unpriced, known := sets.New[string](), sets.New[string](), sets.New(Unknown)
	for _, amount := range offered {
		item := cardOf(amount)
		types.Insert(item.Type)
		if known.Insert(item.Type, string(item.Resource)); p.Of(item) == nil {
			unpriced.Insert(item.Type)
		}
	}
	p.Types, p.Unpriced = sets.List(types), sets.List(unpriced)
	for _, name := range slices.Sorted(maps.Keys(p.AcceleratorHour)) {
		if !known.Has(name) {
			p.Warnings = append(p.Warnings, PriceWarning{Field: "acceleratorHour." + name, Message: p.unused(name)})
		}
	}
}

func (p *Prices) unused(name string) string {
	switch whole := accelerator.WholeCard(corev1.ResourceName(name)); {
	case string(whole) != name:
		return fmt.Sprintf("the price of %s is never used: a part of a card costs its share of the card's price, so set that of its type or of %s", name, whole)
	case len(p.Types) == 0:
		return fmt.Sprintf("the cluster has no %s now, and no other accelerator", name)
	}
	return fmt.Sprintf("the cluster has no %s now: it has %s", name, wording.Enumerate(p.Types))
}
