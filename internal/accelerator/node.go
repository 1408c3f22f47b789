package accelerator

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

const (
	nvidiaGPU = gpu.Count
	// NVIDIA's device plugin names a slice by its profile under the strategy "mixed", and may add a suffix to what it replicates.
	migPrefix, sharedSuffix = "nvidia.com/mig-", ".shared"

	// A node offers the same chips under both names.
	neuronDevice corev1.ResourceName = "aws.amazon.com/neuron"
	neuronCore   corev1.ResourceName = "aws.amazon.com/neuroncore"

	gkeSlice   = "cloud.google.com/gke-gpu-partition-size"
	gkeClients = "cloud.google.com/gke-max-shared-clients-per-gpu"
)

// productLabels name the product of a whole card's resource. The vendor's own come first, since they tell more than the clouds'.
var productLabels = map[corev1.ResourceName][]string{
	nvidiaGPU: {
		"nvidia.com/gpu.product", "cloud.google.com/gke-accelerator", "karpenter.k8s.aws/instance-gpu-name", "eks.amazonaws.com/instance-gpu-name",
		"karpenter.azure.com/sku-gpu-name", "k8s.amazonaws.com/accelerator",
	},
	"amd.com/gpu": {
		"amd.com/gpu.product-name", "beta.amd.com/gpu.product-name", "karpenter.k8s.aws/instance-gpu-name", "eks.amazonaws.com/instance-gpu-name",
	},
	"gpu.intel.com/i915": {"gpu.intel.com/product"},
	"gpu.intel.com/xe":   {"gpu.intel.com/product"},
	"google.com/tpu":     {"cloud.google.com/gke-tpu-accelerator"},
	neuronDevice:         {"karpenter.k8s.aws/instance-accelerator-name"},
}

// Offered is what a node's device plugins offer.
func Offered(node *corev1.Node) (offered Amounts) {
	cards := gpu.Registered(node)
	for _, card := range cards {
		offered = offered.Plus(Amount{Resource: nvidiaGPU, Type: registeredType(card), Cards: 1, Units: 1})
	}
	for name, amount := range node.Status.Allocatable {
		// Under HAMi the count is of slots.
		counted := name == nvidiaGPU && len(cards) > 0 || name == neuronCore && allocatable(node, neuronDevice) > 0
		if grant.IsCard(string(name)) && !counted {
			offered = offered.Plus(unitsOn(node, name, amount.AsApproximateFloat64()))
		}
	}
	return offered
}

// unitsOn is what so many of a resource come to on a node.
func unitsOn(node *corev1.Node, name corev1.ResourceName, units float64) Amount {
	product, profile := productOn(node, name)
	cards := units * sliceOf(product, profile) / replicasOn(node, name)
	return Amount{Resource: name, Type: cmp.Or(product, string(WholeCard(name))), Cards: cards, Units: units}
}

// productOn also gives the MIG profile, if the resource is a slice. GPU feature discovery writes PRODUCT[-MIG-PROFILE][-SHARED].
func productOn(node *corev1.Node, name corev1.ResourceName) (product, profile string) {
	plain := strings.TrimSuffix(string(name), sharedSuffix)
	product = node.Labels[plain+".product"]
	for _, key := range productLabels[WholeCard(name)] {
		// Some node groups only say that they have cards.
		if value := node.Labels[key]; value != "true" {
			product = cmp.Or(product, value)
		}
	}
	product, profile, _ = strings.Cut(strings.TrimSuffix(product, "-SHARED"), "-MIG-")
	if named, isSlice := strings.CutPrefix(plain, migPrefix); isSlice {
		return product, named
	}
	if plain == string(nvidiaGPU) {
		profile = cmp.Or(profile, node.Labels[gkeSlice])
	}
	return product, profile
}

// replicasOn is how many units a node offers for each card or slice.
func replicasOn(node *corev1.Node, name corev1.ResourceName) float64 {
	plain := strings.TrimSuffix(string(name), sharedSuffix)
	switch {
	case name == neuronCore && allocatable(node, neuronDevice) > 0:
		return max(1, allocatable(node, neuronCore)/allocatable(node, neuronDevice))
	case plain == string(name) && allocatable(node, name+sharedSuffix) > 0:
		// The label is about those that were renamed.
		return 1
	case plain == string(nvidiaGPU):
		return max(1, count(node.Labels[plain+".replicas"]), count(node.Labels[gkeClients]))
	}
	return max(1, count(node.Labels[plain+".replicas"]))
}

var (
	// migProfile is such as 3g.20gb, or 1c.3g.20gb for a part of that.
	migProfile = regexp.MustCompile(`^(\d+)[cg]\.`)
	// fourSlices are the cards that do not have seven.
	fourSlices = regexp.MustCompile(`(?i)\bA30\b|RTX-PRO-6000`)
)

// sliceOf is a MIG profile's part of its card's compute slices, or 1 for no profile.
func sliceOf(product, profile string) float64 {
	match := migProfile.FindStringSubmatch(profile)
	switch {
	case match == nil:
		return 1
	case fourSlices.MatchString(product):
		return min(1, count(match[1])/4)
	}
	return min(1, count(match[1])/7)
}

// registeredType undoes HAMi's prefix: it writes NVIDIA-Tesla T4 for the card that is labelled Tesla-T4.
func registeredType(card gpu.Card) string {
	if strings.Contains(card.Type, " ") {
		return asLabel(strings.TrimPrefix(card.Type, "NVIDIA-"))
	}
	return cmp.Or(asLabel(card.Type), string(nvidiaGPU))
}

var notInLabels = regexp.MustCompile(`[^A-Za-z0-9_. -]`)

// asLabel spells a product as GPU feature discovery does, so that a card has one type however it is offered.
func asLabel(product string) string {
	return strings.Join(strings.Fields(notInLabels.ReplaceAllString(product, "")), "-")
}

func allocatable(node *corev1.Node, name corev1.ResourceName) float64 {
	amount := node.Status.Allocatable[name]
	return amount.AsApproximateFloat64()
}

// count is 0 for what is no count.
func count(text string) float64 {
	n, _ := strconv.ParseUint(text, 10, 16)
	return float64(n)
}
