package accelerator

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// OnNode is what a pod holds of a node by its requests, and so without its ResourceClaims. For a nil node, no product is known.
func OnNode(pod *corev1.Pod, node *corev1.Node) Amounts {
	return requested(pod, requestsOf(pod), node)
}

// requestsOf keeps the cards and the shares.
func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	if !slices.ContainsFunc(pod.Spec.Containers, asksForExtended) && !slices.ContainsFunc(pod.Spec.InitContainers, asksForExtended) {
		return nil
	}
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	for name, amount := range requests {
		if amount.IsZero() || !grant.IsCard(string(name)) && !grant.IsShare(string(name)) {
			delete(requests, name)
		}
	}
	return requests
}

// asksForExtended spares most of a cluster's pods all further work.
func asksForExtended(c corev1.Container) bool {
	for name := range c.Resources.Requests {
		if strings.Contains(string(name), "/") {
			return true
		}
	}
	return false
}

func requested(pod *corev1.Pod, requests corev1.ResourceList, node *corev1.Node) Amounts {
	if len(requests) == 0 {
		return nil
	}
	if node == nil {
		node = &corev1.Node{}
	}
	held := underHAMi(pod, node)
	shared, shares := len(held) > 0, map[string][]corev1.ResourceName{}
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		switch amount := requests[name]; {
		case shared && gpu.Manages(name):
		case grant.IsShare(string(name)):
			shares[grant.Vendor(string(name))] = append(shares[grant.Vendor(string(name))], name)
		default:
			held = held.Plus(unitsOn(node, name, amount.AsApproximateFloat64()))
		}
	}
	for vendor, names := range shares {
		// Beside a count, and without HAMi's record, nothing shows that another pod could use the rest of those cards.
		if !slices.ContainsFunc(held, func(a Amount) bool { return grant.Vendor(string(a.Resource)) == vendor }) {
			held = held.Plus(shareAlone(node, names, requests))
		}
	}
	return held
}

// underHAMi counts of each card the larger of the pod's parts of its memory and of its cores, since that is what others cannot have.
func underHAMi(pod *corev1.Pod, node *corev1.Node) (held Amounts) {
	shares := gpu.Held(pod)
	if len(shares) == 0 {
		return nil
	}
	for _, card := range gpu.Registered(node) {
		if share, holds := shares[card.ID]; holds {
			part := max(float64(share.Memory)/float64(max(1, card.Memory)), float64(share.Cores)/float64(max(100, card.Cores)))
			held = held.Plus(Amount{Resource: nvidiaGPU, Type: registeredType(card), Cards: min(1, part), Units: float64(share.Slots)})
		}
	}
	return held
}

// inPercent are the shares of which a card has 100.
var inPercent = regexp.MustCompile(`/.*(percent|-ratio|[-.]v?core|ucores)`)

// shareAlone is for shares of one vendor that are asked for without a count. Where a card's size is unknown, they count as one card.
func shareAlone(node *corev1.Node, names []corev1.ResourceName, requests corev1.ResourceList) Amount {
	whole := Amount{Resource: names[0], Type: string(names[0])}
	for _, offered := range Offered(node) {
		if grant.Vendor(string(offered.Resource)) == grant.Vendor(string(names[0])) {
			whole = offered
		}
	}
	part := 0.0
	for _, name := range names {
		switch amount := requests[name]; {
		case inPercent.MatchString(string(name)):
			part = max(part, amount.AsApproximateFloat64()/100)
		case allocatable(node, name) > 0:
			part = max(part, amount.AsApproximateFloat64()/allocatable(node, name)*whole.Cards)
		}
	}
	if part == 0 {
		part = 1
	}
	return Amount{Resource: whole.Resource, Type: whole.Type, Cards: part, Units: 1}
}
