package apiserver

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	apiservice "k8s.io/kubernetes/pkg/api/service"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// The default of the API server's --service-node-port-range.
const firstNodePort, lastNodePort = 30000, 32767

func (a *allocator) assignNodePorts(service, old *core.Service) (errs field.ErrorList) {
	if !hasNodePorts(service) {
		return nil
	}
	ports, held := service.Spec.Ports, keepNodePorts(service, old)
	holders := a.nodePortHolders()
	claim := func(path *field.Path, port int32) {
		if port != 0 && !slices.Contains(held, port) {
			a.checkNodePort(path.String(), port, holders)
		}
	}
	for i, port := range ports {
		path := field.NewPath("spec", "ports").Index(i).Child("nodePort")
		// Two protocols of one port may share a node port. On a create, two ports may not.
		switch j := slices.IndexFunc(ports[:i], func(p core.ServicePort) bool { return p.NodePort == port.NodePort }); {
		case j < 0 || port.NodePort == 0:
			claim(path, port.NodePort)
		case a.creating && ports[j].Port != port.Port:
			errs = append(errs, field.Duplicate(path, port.NodePort))
		}
	}
	for i := range ports {
		if ports[i].NodePort == 0 && ptr.Deref(service.Spec.AllocateLoadBalancerNodePorts, true) {
			ports[i].NodePort = a.inventNodePort(holders, ports)
		}
	}
	if apiservice.NeedsHealthCheck(service) {
		claim(field.NewPath("spec", "healthCheckNodePort"), service.Spec.HealthCheckNodePort)
		if service.Spec.HealthCheckNodePort == 0 {
			service.Spec.HealthCheckNodePort = a.inventNodePort(holders, ports)
		}
	}
	return errs
}

func hasNodePorts(service *core.Service) bool {
	return service.Spec.Type == core.ServiceTypeNodePort || service.Spec.Type == core.ServiceTypeLoadBalancer
}

// keepNodePorts carries over the ports that an update leaves out, and returns all that the Service held.
func keepNodePorts(service, old *core.Service) (held []int32) {
	if old == nil || !hasNodePorts(old) {
		return nil
	}
	ports := service.Spec.Ports
	for _, before := range old.Spec.Ports {
		held = append(held, before.NodePort)
		i := slices.IndexFunc(ports, func(p core.ServicePort) bool { return p.Name == before.Name && p.NodePort == 0 })
		if i >= 0 && !slices.ContainsFunc(ports, func(p core.ServicePort) bool { return p.NodePort == before.NodePort }) {
			ports[i].NodePort = before.NodePort
		}
	}
	if apiservice.NeedsHealthCheck(service) && service.Spec.HealthCheckNodePort == 0 {
		service.Spec.HealthCheckNodePort = old.Spec.HealthCheckNodePort
	}
	return append(held, old.Spec.HealthCheckNodePort)
}

// nodePortHolders finds the holder of each port. Invented ports are left out, since the real ones will differ.
func (a *allocator) nodePortHolders() map[int32]*corev1.Service {
	holders := map[int32]*corev1.Service{}
	for _, other := range a.otherServices() {
		holders[other.Spec.HealthCheckNodePort] = other
		for _, port := range other.Spec.Ports {
			holders[port.NodePort] = other
		}
	}
	maps.DeleteFunc(holders, func(port int32, _ *corev1.Service) bool { return port == 0 || a.inventedPorts.Has(port) })
	return holders
}

func (a *allocator) checkNodePort(path string, port int32, holders map[int32]*corev1.Service) {
	if holder, taken := holders[port]; taken {
		a.refuse(cause.NodePortInUse, path, fmt.Sprint(port), a.allocatedTo(holder))
		return
	}
	a.inventedPorts.Delete(port)
	if !a.Knows(snapshot.Service, "") {
		a.AddGap(cause.Gap{Part: cause.NodePortsElsewhere, Reason: cause.Unread, Detail: a.snap.Unread(snapshot.Service).Detail})
	}
	switch {
	case !outsideDefaultRange(port):
	case slices.ContainsFunc(slices.Collect(maps.Keys(holders)), outsideDefaultRange):
		a.AddGap(cause.Gap{Part: cause.NodePortRange, Reason: cause.CustomNodePortRange})
	default:
		a.refuse(cause.NodePortOutOfRange, path, fmt.Sprint(port))
	}
}

func outsideDefaultRange(port int32) bool {
	return port < firstNodePort || port > lastNodePort
}

func (s *Server) inventNodePort(holders map[int32]*corev1.Service, own []core.ServicePort) int32 {
	port := int32(lastNodePort)
	for holders[port] != nil || s.inventedPorts.Has(port) || slices.ContainsFunc(own, func(p core.ServicePort) bool { return p.NodePort == port }) {
		port--
	}
	s.inventedPorts.Insert(port)
	return port
}
