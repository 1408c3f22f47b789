package scheduler

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// These begin the names of what a pod takes of a node besides its requests. No resource of Kubernetes has a colon.
const (
	cardsPrefix    = "cards:"
	devicesPrefix  = "devices:"
	hostPortPrefix = "hostPort:"

	cardCount  corev1.ResourceName = cardsPrefix + "count"
	cardMemory corev1.ResourceName = cardsPrefix + "memory"
	cardCores  corev1.ResourceName = cardsPrefix + "cores"
)

func isRequest(name corev1.ResourceName) bool { return !strings.Contains(string(name), ":") }

// Bound is a pod on its node.
type Bound struct {
	Pod *corev1.Pod
	// Named says that it can have no other node, as a DaemonSet's pod.
	Named bool
	// Claims are those that it mounts, and ResourceClaims those that got their devices for it.
	Claims         []Claim
	ResourceClaims []*resourceapi.ResourceClaim
}

// AmountsOf is what a pod takes of its node.
func (s *Scheduler) AmountsOf(pod *corev1.Pod, claims []*resourceapi.ResourceClaim) held.Amounts {
	amounts := held.Amounts{}
	i, found := s.nodes.index(pod.Spec.NodeName)
	if !found {
		return amounts
	}
	node, cards := s.nodes.all[i], gpu.Held(pod)
	for _, n := range needsOf(pod) {
		// What the node does not offer is a DeviceClass's to provide, or HAMi's.
		if len(cards) == 0 || !gpu.Manages(n.name) {
			amounts[n.name] = min(n.each, amount(node.GetAllocatable(), n.name))
		}
	}
	total := gpu.Total(pod)
	amounts[cardCount], amounts[cardMemory], amounts[cardCores] = int64(len(cards)), total.Memory, total.Cores
	for _, port := range util.GetHostPorts(pod) {
		amounts[portName(port)] = 1
	}
	addDevices(amounts, claims)
	return held.Beyond(amounts, nil)
}

// CardsOf is what held pods take of shared GPUs in all.
func CardsOf(pods []held.Pods) (total gpu.Share) {
	for _, group := range pods {
		total = total.Plus(gpu.Share{Memory: group.Each[cardMemory] * int64(group.Count), Cores: group.Each[cardCores] * int64(group.Count)})
	}
	return total
}

// AsHeld is one pod as a hold has it.
func (s *Scheduler) AsHeld(b Bound) held.Pods {
	// The plain types of a placement always encode.
	text, _ := json.Marshal(placementOf(b))
	return held.Pods{Node: b.Pod.Spec.NodeName, Placement: string(text), Priority: helpers.PodPriority(b.Pod), Count: 1, Each: s.AmountsOf(b.Pod, b.ResourceClaims)}
}

// placement is what confines a pod to some nodes and devices, whatever other pods there are.
type placement struct {
	NodeName     string                 `json:"nodeName,omitempty"`
	NodeSelector map[string]string      `json:"nodeSelector,omitempty"`
	Required     []*corev1.NodeSelector `json:"required,omitempty"`
	Tolerations  []corev1.Toleration    `json:"tolerations,omitempty"`
	// Devices are the selectors of its requests, by DeviceClass.
	Devices map[string][]resourceapi.DeviceSelector `json:"devices,omitempty"`
}

func placementOf(b Bound) placement {
	spec := b.Pod.Spec
	p := placement{NodeSelector: spec.NodeSelector, Devices: deviceSelectors(b.ResourceClaims)}
	// Admission gives every pod those that only delay an eviction.
	p.Tolerations = slices.DeleteFunc(slices.Clone(spec.Tolerations), func(t corev1.Toleration) bool { return t.TolerationSeconds != nil })
	if b.Named {
		return placement{NodeName: spec.NodeName, Devices: p.Devices}
	}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		p.Required = append(p.Required, spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	for _, claim := range b.Claims {
		if claim.Volume != nil && claim.Volume.Spec.NodeAffinity != nil {
			p.Required = append(p.Required, claim.Volume.Spec.NodeAffinity.Required)
		}
	}
	p.Required = slices.DeleteFunc(p.Required, func(selector *corev1.NodeSelector) bool { return selector == nil })
	return p
}

// suits returns a test for the nodes that the pod may go to.
func (p placement) suits() func(fwk.NodeInfo) bool {
	selected, required := nodeaffinity.NewRequiredNodeAffinity(p.NodeSelector, nil), []*nodeaffinity.LazyErrorNodeSelector{}
	for _, selector := range p.Required {
		required = append(required, nodeaffinity.NewLazyErrorNodeSelector(selector))
	}
	return func(info fwk.NodeInfo) bool {
		node := info.Node()
		if p.NodeName != "" {
			return p.NodeName == node.Name
		}
		// As for the scheduler, a selector that does not parse matches nothing.
		matches, _ := selected.Match(node)
		_, tainted := untolerated(node, p.Tolerations, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
		return matches && !tainted && !node.Spec.Unschedulable && !slices.ContainsFunc(required, func(selector *nodeaffinity.LazyErrorNodeSelector) bool {
			matches, _ := selector.Match(node)
			return !matches
		})
	}
}

// Suitability returns a test of whether a node suits a held pod's placement.
func (s *Scheduler) Suitability() func(placement, node string) bool {
	tests := map[string]func(fwk.NodeInfo) bool{}
	return func(text, node string) bool {
		if tests[text] == nil {
			tests[text] = readPlacement(text).suits()
		}
		i, found := s.nodes.index(node)
		return found && tests[text](s.nodes.all[i])
	}
}

// HasRoomBeside is true if some pods fit their nodes even beside the totals of all holds, and those fit theirs. It cannot
// tell by totals whether two fit one card, one device or one port, and is false if they may compete for any.
func (s *Scheduler) HasRoomBeside(pods []held.Pods, totals map[string]held.Amounts) bool {
	own, anywhere := map[string]held.Amounts{}, held.Amounts{}
	for _, group := range pods {
		if own[group.Node] == nil {
			own[group.Node] = held.Amounts{}
		}
		held.Add(own[group.Node], group.Each, int64(group.Count))
		held.Add(anywhere, group.Each, 1)
	}
	for node, amounts := range totals {
		i, found := s.nodes.index(node)
		for name, total := range amounts {
			if !found || isRequest(name) && total+own[node][name] > free(s.nodes.all[i], name) || !isRequest(name) && competes(anywhere, name) {
				return false
			}
		}
	}
	return true
}

func competes(amounts held.Amounts, name corev1.ResourceName) bool {
	sort, _, _ := strings.Cut(string(name), ":")
	for other := range amounts {
		if strings.HasPrefix(string(other), sort+":") {
			return true
		}
	}
	return false
}
