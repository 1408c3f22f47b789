package apiserver

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	apiservice "k8s.io/kubernetes/pkg/api/service"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// The default of the API server's --service-node-port-range.
const firstNodePort, lastNodePort = 30000, 32767

func (r *request) assignNodePorts(service, old *core.Service) (errs field.ErrorList) {
	if !hasNodePorts(service) {
		return nil
	}
	ports, held := service.Spec.Ports, keepNodePorts(service, old)
	holders := r.nodePortHolders()
	claim := func(path *field.Path, port int32) {
		if port != 0 && !slices.Contains(held, port) {
			errs = append(errs, r.checkNodePort(path, port, holders)...)
		}
	}
	for i, port := range ports {
		path := field.NewPath("spec", "ports").Index(i).Child("nodePort")
		// Two protocols of one port may share a node port. On a create, two ports may not.
		switch j := slices.IndexFunc(ports[:i], func(p core.ServicePort) bool { return p.NodePort == port.NodePort }); {
		case j < 0 || port.NodePort == 0:
			claim(path, port.NodePort)
		case r.old == nil && ports[j].Port != port.Port:
			errs = append(errs, field.Duplicate(path, port.NodePort))
		}
	}
	for i := range ports {
		if ports[i].NodePort == 0 && ptr.Deref(service.Spec.AllocateLoadBalancerNodePorts, true) {
			ports[i].NodePort = r.inventNodePort(holders, ports)
		}
	}
	if apiservice.NeedsHealthCheck(service) {
		claim(field.NewPath("spec", "healthCheckNodePort"), service.Spec.HealthCheckNodePort)
		if service.Spec.HealthCheckNodePort == 0 {
			service.Spec.HealthCheckNodePort = r.inventNodePort(holders, ports)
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

// nodePortHolders names the holder of each port. Invented ports are left out, since the real ones will differ.
func (r *request) nodePortHolders() map[int32]string {
	holders := map[int32]string{}
	for _, other := range r.otherServices() {
		holders[other.Spec.HealthCheckNodePort] = r.nameOf(other)
		for _, port := range other.Spec.Ports {
			holders[port.NodePort] = r.nameOf(other)
		}
	}
	maps.DeleteFunc(holders, func(port int32, _ string) bool { return port == 0 || r.inventedPorts.Has(port) })
	return holders
}

// checkNodePort replies as the real allocator would, with the rule as the error's origin.
func (r *request) checkNodePort(path *field.Path, port int32, holders map[int32]string) field.ErrorList {
	if holder, taken := holders[port]; taken {
		return field.ErrorList{field.Invalid(path, port, "is already allocated to "+holder).WithOrigin(string(cause.NodePortInUse))}
	}
	r.inventedPorts.Delete(port)
	if !r.Knows(snapshot.Service, "") {
		r.Skip(cause.Gap{Part: cause.NodePortsElsewhere, Reason: cause.Unread, Detail: r.snap.Unread(snapshot.Service).Detail})
	}
	if !outsideDefaultRange(port) {
		return nil
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(holders)), outsideDefaultRange) {
		r.Skip(cause.Gap{Part: cause.NodePortRange, Reason: cause.CustomNodePortRange})
		return nil
	}
	return field.ErrorList{field.Invalid(path, port, "is outside the range of node ports, 30000 to 32767").WithOrigin(string(cause.NodePortOutOfRange))}
}

func outsideDefaultRange(port int32) bool {
	return port < firstNodePort || port > lastNodePort
}

func (s *Server) inventNodePort(holders map[int32]string, own []core.ServicePort) int32 {
	port := int32(lastNodePort)
	for holders[port] != "" || s.inventedPorts.Has(port) || slices.ContainsFunc(own, func(p core.ServicePort) bool { return p.NodePort == port }) {
		port--
	}
	s.inventedPorts.Insert(port)
	return port
}
