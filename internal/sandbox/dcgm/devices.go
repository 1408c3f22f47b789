package dcgm

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	wholeCard = "nvidia.com/gpu"
	migPrefix = "nvidia.com/mig-"
	// maxDevices bounds what a node that offers any number can cause.
	maxDevices = 128
)

// device is a card, or a MIG slice of one.
type device struct {
	node        string
	resource    corev1.ResourceName
	card, slice int
}

func (d device) profile() string {
	if profile, is := strings.CutPrefix(string(d.resource), migPrefix); is {
		return profile
	}
	return ""
}

// devicesOf puts all the slices of one profile on one card.
func devicesOf(nodes []*corev1.Node) (devices []device) {
	for _, node := range nodes {
		card := 0
		for _, name := range slices.Sorted(maps.Keys(node.Status.Allocatable)) {
			count := int(min(node.Status.Allocatable.Name(name, "").Value(), maxDevices))
			switch {
			case name == wholeCard:
				for range count {
					devices, card = append(devices, device{node: node.Name, resource: name, card: card}), card+1
				}
			case strings.HasPrefix(string(name), migPrefix):
				for slice := range count {
					devices = append(devices, device{node: node.Name, resource: name, card: card, slice: slice + 1})
				}
				card++
			}
		}
	}
	return devices
}

type holder struct {
	pod       *corev1.Pod
	container string
}

// assign does a device plugin's part: a container keeps the devices that it had, and takes free ones for the rest.
func assign(devices []device, pods []*corev1.Pod, before map[device]holder) map[device]holder {
	running, after := map[types.UID]*corev1.Pod{}, map[device]holder{}
	for _, pod := range pods {
		if pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			running[pod.UID] = pod
		}
	}
	for d, h := range before {
		if pod := running[h.pod.UID]; pod != nil {
			after[d] = holder{pod, h.container}
		}
	}
	for _, pod := range running {
		for _, c := range pod.Spec.Containers {
			for name, amount := range c.Resources.Limits {
				take(devices, after, holder{pod, c.Name}, name, amount.Value())
			}
		}
	}
	return after
}

func take(devices []device, holders map[device]holder, h holder, resource corev1.ResourceName, wanted int64) {
	var free []device
	for _, d := range devices {
		switch {
		case d.node != h.pod.Spec.NodeName || d.resource != resource:
		case holders[d] == h:
			wanted--
		case holders[d].pod == nil:
			free = append(free, d)
		}
	}
	for _, d := range free[:max(min(wanted, int64(len(free))), 0)] {
		holders[d] = h
	}
}
