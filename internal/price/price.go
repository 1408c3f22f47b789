// Package price keeps what an admin charges for an hour of a cluster's CPUs, memory and accelerators, and tells what a release would cost.
package price

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/fault"
)

// PriceList is a cluster's prices. What it leaves out has no price, which is not the same as 0. Its JSON is a stored format.
type PriceList struct {
	Currency        string             `json:"currency" doc:"Such as EUR, or a unit of your own. Empty if no prices were ever set"`
	CPUHour         *float64           `json:"cpuHour,omitempty"`
	MemoryGiBHour   *float64           `json:"memoryGiBHour,omitempty"`
	AcceleratorHour map[string]float64 `json:"acceleratorHour" required:"false" maxProperties:"200" doc:"Of a whole card, by its type. A resource such as nvidia.com/gpu stands for all its types that have no price of their own"`
}

// Item is something of which an hour has a price: a CPU, a GiB of memory, or a whole card.
type Item struct {
	Resource corev1.ResourceName
	// Type is empty unless it is a card.
	Type string
}

// The items that are no cards.
var (
	CPU    = Item{Resource: corev1.ResourceCPU}
	Memory = Item{Resource: corev1.ResourceMemory}
)

// Name is how an item without a price is listed.
func (i Item) Name() string { return cmp.Or(i.Type, string(i.Resource)) }

// Of is the price of an item's hour, or nil.
func (l PriceList) Of(item Item) *float64 {
	switch item {
	case CPU:
		return l.CPUHour
	case Memory:
		return l.MemoryGiBHour
	}
	for _, key := range []string{item.Type, string(item.Resource)} {
		if amount, priced := l.AcceleratorHour[key]; priced {
			return &amount
		}
	}
	return nil
}

// Empty is true of a list without any price.
func (l PriceList) Empty() bool {
	return l.CPUHour == nil && l.MemoryGiBHour == nil && len(l.AcceleratorHour) == 0
}

// maxPrice leaves room for the currencies with the smallest units.
const maxPrice = 10_000_000

var (
	currencyName = regexp.MustCompile(`^[A-Z]{2,12}$`)
	typeName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./-]{0,319}$`)
)

// Normalised refuses what cannot be a price, and spells the currency in one way, since amounts add up only within one.
func (l PriceList) Normalised() (PriceList, error) {
	if l.Currency = strings.ToUpper(strings.TrimSpace(l.Currency)); !currencyName.MatchString(l.Currency) {
		return l, fault.Invalid.Fieldf("currency", "the currency must be 2 to 12 letters, such as EUR, USD or CREDITS")
	}
	if l.AcceleratorHour == nil {
		l.AcceleratorHour = map[string]float64{}
	}
	err := cmp.Or(checkAmount("cpuHour", "a CPU", l.CPUHour), checkAmount("memoryGiBHour", "memory", l.MemoryGiBHour))
	for _, name := range slices.Sorted(maps.Keys(l.AcceleratorHour)) {
		if !typeName.MatchString(name) {
			return l, fault.Invalid.Fieldf("acceleratorHour", "%.80q is no type of accelerator: a type has no spaces, like NVIDIA-L4 or nvidia.com/gpu", name)
		}
		err = cmp.Or(err, checkAmount("acceleratorHour."+name, name, new(l.AcceleratorHour[name])))
	}
	return l, err
}

func checkAmount(field, what string, amount *float64) error {
	if amount == nil || *amount >= 0 && *amount <= maxPrice {
		return nil
	}
	return fault.Invalid.Fieldf(field, "the price of an hour of %s must be a number from 0 to %d", what, maxPrice)
}
