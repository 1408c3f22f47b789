// Package accelerator tells how many cards of which type pods hold, with a share of a card counted as a share. It does no I/O.
// Which resources are accelerators at all is for package grant to say, whose admission policies need the same patterns.
package accelerator

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Amount is so much of one type of card, by way of one resource.
type Amount struct {
	// Resource is what pods ask for, such as nvidia.com/gpu or nvidia.com/mig-1g.5gb. A DeviceClass goes
	// by the extended resource that it serves, or else by its quota key.
	Resource corev1.ResourceName
	// Type is the card's product, such as NVIDIA-A100-SXM4-40GB, or else WholeCard(Resource).
	Type string
	// Cards counts a share as a fraction.
	Cards float64
	// Units counts as quotas and queues do, to which a slice or a replica is one.
	Units float64
}

// Amounts has one entry for each resource and type, in that order.
type Amounts []Amount

// Plus is the sum. It leaves its operands as they are.
func (a Amounts) Plus(more ...Amount) Amounts {
	sum := slices.Clone(a)
	for _, amount := range more {
		i, found := slices.BinarySearchFunc(sum, amount, compareKind)
		if found {
			sum[i].Cards, sum[i].Units = sum[i].Cards+amount.Cards, sum[i].Units+amount.Units
		} else if amount.Cards > 0 {
			sum = slices.Insert(sum, i, amount)
		}
	}
	return sum
}

func compareKind(a, b Amount) int {
	return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Type, b.Type))
}

// Times multiplies every amount.
func (a Amounts) Times(factor float64) (product Amounts) {
	for _, amount := range a {
		amount.Cards, amount.Units = amount.Cards*factor, amount.Units*factor
		product = product.Plus(amount)
	}
	return product
}

// Cards is the sum over all types.
func (a Amounts) Cards() (cards float64) {
	for _, amount := range a {
		cards += amount.Cards
	}
	return cards
}

// Of is the sum over a resource's types. It has no Type.
func (a Amounts) Of(resource corev1.ResourceName) Amount {
	sum := Amount{Resource: resource}
	for _, amount := range a {
		if amount.Resource == resource {
			sum.Cards, sum.Units = sum.Cards+amount.Cards, sum.Units+amount.Units
		}
	}
	return sum
}

// Round is for showing a number of cards: seven sevenths make 1.
func Round(cards float64) float64 { return math.Round(cards*1000) / 1000 }

// WholeCard is the resource that stands for the whole of which another is a slice or a replica.
func WholeCard(resource corev1.ResourceName) corev1.ResourceName {
	switch name := strings.TrimSuffix(string(resource), sharedSuffix); {
	case strings.HasPrefix(name, migPrefix):
		return nvidiaGPU
	case name == string(neuronCore):
		return neuronDevice
	default:
		return corev1.ResourceName(name)
	}
}

// Inventory is the accelerators of a cluster. It never changes, and goroutines may share it.
type Inventory struct {
	snap    *snapshot.Snapshot
	nodes   map[string]*corev1.Node
	devices func() *devices
}

// Read is cheap: the devices of DeviceClasses are converted only once they are needed.
func Read(snap *snapshot.Snapshot) *Inventory {
	in := &Inventory{snap: snap, nodes: make(map[string]*corev1.Node, len(snap.Nodes()))}
	for _, info := range snap.Nodes() {
		in.nodes[info.Node().Name] = info.Node()
	}
	in.devices = sync.OnceValue(func() *devices { return readDevices(snap, dra.Read(snap)) })
	return in
}

// Total is all that the cluster has, on nodes that are closed too.
func (in *Inventory) Total() (total Amounts) {
	for _, info := range in.snap.Nodes() {
		total = total.Plus(Offered(info.Node())...)
	}
	return total.Plus(in.devices().total()...)
}
