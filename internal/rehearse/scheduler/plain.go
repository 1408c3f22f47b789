package scheduler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// RequestsOf is what a pod asks of any node, with the host ports that it takes on every address.
func RequestsOf(pod *corev1.Pod) held.Amounts {
	amounts := held.Amounts{}
	for _, n := range needsOf(pod) {
		amounts[n.name] = n.each
	}
	for _, port := range util.GetHostPorts(pod) {
		if cmp.Or(port.HostIP, fwk.DefaultBindAllHostIP) == fwk.DefaultBindAllHostIP {
			amounts[portName(port)] = 1
		}
	}
	return held.Beyond(amounts, nil)
}

func portName(port corev1.ContainerPort) corev1.ResourceName {
	return corev1.ResourceName(fmt.Sprint(hostPortPrefix, cmp.Or(port.Protocol, corev1.ProtocolTCP), "/", port.HostPort))
}

// Offered is how much a node has of one of the amounts of RequestsOf, and how much of that its pods use.
func Offered(node fwk.NodeInfo, name corev1.ResourceName) (total, used int64) {
	if port, isPort := hostPortOf(name); isPort {
		if node.GetUsedPorts().CheckConflict("", string(port.Protocol), port.HostPort) {
			used = 1
		}
		return 1, used
	}
	if used = amount(node.GetRequested(), name); name == corev1.ResourcePods {
		used = int64(len(node.GetPods()))
	}
	return amount(node.GetAllocatable(), name), used
}

// Requested is how much a pod on a node has of one of the amounts of RequestsOf.
func Requested(pod fwk.PodInfo, name corev1.ResourceName) int64 {
	if strings.HasPrefix(string(name), hostPortPrefix) {
		if slices.ContainsFunc(util.GetHostPorts(pod.GetPod()), func(port corev1.ContainerPort) bool { return portName(port) == name }) {
			return 1
		}
		return 0
	}
	if name == corev1.ResourcePods {
		return 1
	}
	return amount(pod.CalculateResource().Resource, name)
}

// PlacementOf says which nodes a pod could go to, in the notation of held.Pods.
func PlacementOf(b Bound) string {
	b.ResourceClaims = nil
	// The plain types of a placement always encode.
	text, _ := json.Marshal(placementOf(b))
	return string(text)
}

// Suiting reads a placement. It returns a test for the nodes that suit it, and the only node if it names one.
func Suiting(placement string) (suits func(fwk.NodeInfo) bool, only string) {
	p := readPlacement(placement)
	return p.suits(), p.NodeName
}

// PartsOf takes the amounts of a held pod apart: its requests and host ports, its shares of cards, and its devices by class.
func PartsOf(each held.Amounts) (requests held.Amounts, shares *gpu.Ask, devices map[string]int64) {
	requests, devices = held.Amounts{}, map[string]int64{}
	for name, amount := range each {
		if _, isPort := hostPortOf(name); isPort || isRequest(name) {
			requests[name] = amount
		}
	}
	if cards := each[cardCount]; cards > 0 {
		shares = &gpu.Ask{Containers: []gpu.ContainerAsk{{Cards: cards, Memory: each[cardMemory] / cards, Cores: each[cardCores] / cards}}}
	}
	for class, wanted := range devicesIn(each) {
		devices[class] = wanted.count
	}
	return requests, shares, devices
}
