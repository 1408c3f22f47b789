package accelerator

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/rehearse/dra"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
)

// Choices are what a pod without a node would hold by its requests, once for each different answer among the nodes that
// could take it if they were empty. There is always one: where no node could, it names no product.
func (in *Inventory) Choices(pod *corev1.Pod) []Amounts { return in.choices(pod, maxChoices) }

// FirstChoice is much cheaper on a large cluster.
func (in *Inventory) FirstChoice(pod *corev1.Pod) Amounts { return in.choices(pod, 1)[0] }

func (in *Inventory) choices(pod *corev1.Pod, most int) (choices []Amounts) {
	requests := requestsOf(pod)
	if len(requests) == 0 {
		return []Amounts{nil}
	}
	// Kueue and some API servers add tolerations, so a taint rules a node out only if others are left.
	var tainted []Amounts
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, info := range in.snap.Nodes() {
		node := info.Node()
		found := &choices
		if !tolerates(pod, node) {
			found = &tainted
		}
		if matches, _ := affinity.Match(node); !matches || len(*found) >= most {
			continue
		}
		if held := aloneOn(node, pod, requests); held != nil {
			*found = withChoice(*found, held)
		}
		if len(choices) >= most {
			break
		}
	}
	switch {
	case len(choices) > 0:
		return choices
	case len(tainted) > 0:
		return tainted
	}
	return in.withoutNode(pod, requests)
}

// aloneOn is nil if the node has too few.
func aloneOn(node *corev1.Node, pod *corev1.Pod, requests corev1.ResourceList) Amounts {
	shared := gpu.Shared(node)
	for name, amount := range requests {
		if (!shared || !gpu.Manages(name)) && allocatable(node, name) < amount.AsApproximateFloat64() {
			return nil
		}
	}
	if shared {
		if pod = gpu.Alone(pod, node); pod == nil {
			return nil
		}
	}
	return requested(pod, requests, node)
}

func tolerates(pod *corev1.Pod, node *corev1.Node) bool {
	_, repelled := schedulinghelper.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations, func(taint *corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule
	}, true)
	return !repelled
}

// withoutNode looks among the devices, and else takes the pod's selector for the labels of a node that is yet to come.
func (in *Inventory) withoutNode(pod *corev1.Pod, requests corev1.ResourceList) []Amounts {
	if names := slices.Collect(maps.Keys(requests)); len(names) == 1 {
		if class, amount := in.devices().classServing(names[0]), requests[names[0]]; class != "" {
			return in.devices().choices(dra.Request{Class: class, Count: amount.Value()})
		}
	}
	coming := &corev1.Node{}
	coming.Labels = pod.Spec.NodeSelector
	return []Amounts{requested(pod, requests, coming)}
}

// ClaimChoices are the same for a ResourceClaim that has no devices yet. Of alternatives, the first counts.
func (in *Inventory) ClaimChoices(claim *resourcev1.ResourceClaim) []Amounts {
	choices := []Amounts{nil}
	for _, request := range firstAlternatives(claim) {
		var longer []Amounts
		for _, choice := range in.devices().choices(request) {
			for _, earlier := range choices {
				longer = withChoice(longer, earlier.Plus(choice...))
			}
		}
		choices = longer[:min(len(longer), maxChoices)]
	}
	return choices
}

// maxChoices is more than any cluster has types, and bounds the work that a claim of many requests can cause.
const maxChoices = 32

func firstAlternatives(claim *resourcev1.ResourceClaim) []dra.Request {
	return slices.DeleteFunc(dra.Requests(claim), func(r dra.Request) bool {
		return r.AdminAccess || r.Alternative && !strings.HasSuffix(r.Path, "[0]")
	})
}

// choices takes a request for all devices as one for those of the largest pool.
func (d *devices) choices(request dra.Request) (choices []Amounts) {
	class, resource := d.class(request.Class), d.resourceOf(request.Class)
	inPool, most := map[string]int64{}, int64(1)
	for _, device := range d.all {
		if class != nil && device.Matches(class.Spec.Selectors) && device.Matches(request.Selectors) {
			choices = withChoice(choices, Amounts{one(resource, device.Device)})
			inPool[device.ID.Pool.String()]++
			most = max(most, inPool[device.ID.Pool.String()])
		}
	}
	switch {
	case len(choices) > 0:
	case grant.IsCard(grant.ClassResource(request.Class)):
		choices = []Amounts{{one(resource, nil)}}
	default:
		return []Amounts{nil}
	}
	if request.Count > 0 {
		most = request.Count
	}
	for i := range choices {
		choices[i] = choices[i].Times(float64(most))
	}
	return choices
}

func withChoice(choices []Amounts, choice Amounts) []Amounts {
	if slices.ContainsFunc(choices, func(other Amounts) bool { return slices.Equal(other, choice) }) {
		return choices
	}
	return append(choices, choice)
}
