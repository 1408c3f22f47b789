package differential

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const resourceAPI = "resource.k8s.io/v1"

// devices are what a scenario's driver offers. The driver and its DeviceClass are named after the namespace.
type devices struct {
	// cards holds each node's cards, as their memory.
	cards [][]string
	// taken is how many a pod of another namespace has claimed.
	taken int
}

// claims is what each worker claims. With a count of 0 it claims nothing.
type claims struct {
	count                     int
	shared, large, all, stray bool
}

func newClaims(d dice) claims {
	return claims{count: pick(d, 1, 1, 1, 2, 2, 3), shared: d.percent(25), large: d.percent(30), all: d.percent(8), stray: d.percent(3)}
}

func (s *gpuScenario) newDevices(d dice) *devices {
	offered := &devices{taken: rarely(d, 35, 1, 2)}
	for range s.nodes {
		var cards []string
		for range pick(d, 1, 2, 2, 4, 4) {
			cards = append(cards, pick(d, "40Gi", "80Gi"))
		}
		offered.cards = append(offered.cards, cards)
	}
	if w := s.versions[0]; d.percent(40) {
		need := w.claims.count * w.replicas * w.size
		s.quota[deviceQuota(s.namespace)] = *resource.NewQuantity(int64(pick(d, need-1, need, need, need+1, 2*need)), resource.DecimalSI)
	}
	return offered
}

func deviceQuota(namespace string) corev1.ResourceName {
	return corev1.ResourceName(namespace + ".deviceclass.resource.k8s.io/devices")
}

func driverName(namespace string) string { return namespace + ".example.com" }

func selecting(expression string) []any { return list(object{"cel": object{"expression": expression}}) }

func (o *devices) objects(s scenario) []object {
	objects := []object{manifest(resourceAPI, "DeviceClass", s.namespace, "spec", object{"selectors": selecting(fmt.Sprintf("device.driver == %q", driverName(s.namespace)))})}
	for i, node := range s.nodes {
		var cards []any
		for n, memory := range o.cards[i] {
			cards = append(cards, object{"name": fmt.Sprint("card-", n), "capacity": object{"memory": object{"value": memory}}})
		}
		objects = append(objects, manifest(resourceAPI, "ResourceSlice", node.Name, "spec", object{
			"driver": driverName(s.namespace), "nodeName": node.Name, "pool": object{"name": node.Name, "generation": 1, "resourceSliceCount": 1}, "devices": cards,
		}))
	}
	return objects
}

// holder is the other namespace's pod, and its claim. It asks for no more than the first node has, so that it runs.
func (o *devices) holder(s scenario) []object {
	if o.taken == 0 {
		return nil
	}
	c, pod := claims{count: min(o.taken, len(o.cards[0])), shared: true}, workload{mebibytes: 256, tolerant: true}.pod(s)
	c.addTo(pod)
	return append(c.objects(s.namespace), manifest("v1", "Pod", "holder", "spec", pod))
}

func (c claims) objects(namespace string) []object {
	if c.count == 0 {
		return nil
	}
	request := object{"deviceClassName": namespace, "count": c.count}
	if c.all {
		request = object{"deviceClassName": namespace, "allocationMode": "All"}
	}
	if c.stray {
		request["deviceClassName"] = "missing"
	}
	if c.large {
		request["selectors"] = selecting(fmt.Sprintf("device.capacity[%q].memory.compareTo(quantity('80Gi')) >= 0", driverName(namespace)))
	}
	spec := object{"devices": object{"requests": list(object{"name": "card", "exactly": request})}}
	if c.shared {
		return []object{manifest(resourceAPI, "ResourceClaim", "cards", "spec", spec)}
	}
	return []object{manifest(resourceAPI, "ResourceClaimTemplate", "cards", "spec", object{"spec": spec})}
}

func (c claims) addTo(pod object) {
	if c.count == 0 {
		return
	}
	source := map[bool]string{true: "resourceClaimName", false: "resourceClaimTemplateName"}[c.shared]
	pod["resourceClaims"] = list(object{"name": "cards", source: "cards"})
	pod["containers"].([]any)[0].(object)["resources"].(object)["claims"] = list(object{"name": "cards"})
}
