package ray

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/workload/operator"
)

// objects are what KubeRay makes before the first pod of a cluster.
func (c *cluster) objects() (objects []operator.Object) {
	head, meta := c.path+".headGroupSpec", metav1.ObjectMeta{Name: c.name}
	if c.spec.autoscaled() && c.spec.Head.Template.Spec.ServiceAccountName == "" {
		objects = append(objects, operator.Object{Object: &corev1.ServiceAccount{ObjectMeta: meta}, Field: c.path + ".enableInTreeAutoscaling"})
	}
	service := c.spec.headService(c.name + "-head-svc")
	if c.spec.Head.HasIngress {
		objects = append(objects, operator.Object{Object: c.ingress(service.Name), Field: head + ".enableIngress"})
	}
	if auth := c.spec.Auth; auth.Mode == "token" && !auth.Kubernetes && auth.SecretName == "" {
		objects = append(objects, operator.Object{Object: &corev1.Secret{ObjectMeta: meta}, Field: c.path + ".authOptions.mode"})
	}
	objects = append(objects, operator.Object{Object: service, Field: head + ".serviceType"})
	if slices.ContainsFunc(c.spec.Workers, func(group groupSpec) bool { return group.hosts() > 1 }) {
		objects = append(objects, operator.HeadlessService(c.name+"-headless"))
	}
	if c.w.Object.GetAnnotations()["ray.io/enable-serve-service"] == "true" {
		objects = append(objects, operator.Object{Object: c.spec.serveService(c.name, nil), Field: head + ".serviceType"})
	}
	return objects
}

// ports are those of the head's Services. A container that lists any loses the usual ones.
func (s *clusterSpec) ports() (ports []corev1.ServicePort) {
	byName := map[string]int32{}
	for _, port := range s.Head.Template.Spec.Containers[0].Ports {
		byName[cmp.Or(port.Name, fmt.Sprint(port.ContainerPort, "-port"))] = port.ContainerPort
	}
	if len(byName) == 0 {
		byName = map[string]int32{"client": 10001, "gcs-server": 6379, "dashboard": 8265, "serve": 8000}
	}
	byName["metrics"] = cmp.Or(byName["metrics"], metricsPort)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		ports = append(ports, corev1.ServicePort{Name: name, Port: byName[name]})
	}
	return ports
}

// service completes the one that a resource states, which may be nil.
func (s *clusterSpec) service(stated *corev1.Service, name string) *corev1.Service {
	service := cmp.Or(stated, &corev1.Service{}).DeepCopy()
	service.Name, service.Spec.Type = cmp.Or(service.Name, name), cmp.Or(service.Spec.Type, s.Head.ServiceType, corev1.ServiceTypeClusterIP)
	return service
}

func (s *clusterSpec) headService(name string) *corev1.Service {
	service := s.service(s.Head.Service, name)
	service.Spec.Ports = append(service.Spec.Ports, s.ports()...)
	if s.Head.Service == nil && service.Spec.Type == corev1.ServiceTypeClusterIP {
		service.Spec.ClusterIP = corev1.ClusterIPNone
	}
	for key, value := range s.ServiceAnnotations {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, key, value)
	}
	return service
}

// ownersHeadService is the second one, which a RayJob or a RayService has under its own name.
func (s *clusterSpec) ownersHeadService(owner, path string) operator.Object {
	service := s.headService("")
	service.Name = owner + "-head-svc"
	return operator.Object{Object: service, Field: path + ".headGroupSpec.serviceType"}
}

// serveService has the head's ports for Ray Serve, or else those that are stated.
func (s *clusterSpec) serveService(owner string, stated *corev1.Service) *corev1.Service {
	service := s.service(stated, owner+"-serve-svc")
	ports := slices.DeleteFunc(s.ports(), func(port corev1.ServicePort) bool {
		return port.Name != "serve" && !strings.HasPrefix(port.Name, "serve-")
	})
	for i, port := range ports {
		if own := slices.IndexFunc(service.Spec.Ports, func(own corev1.ServicePort) bool { return own.Name == port.Name }); own >= 0 {
			ports[i] = service.Spec.Ports[own]
		}
	}
	if len(ports) > 0 {
		service.Spec.Ports = ports
	}
	return service
}

func (c *cluster) ingress(service string) *networkingv1.Ingress {
	options := c.spec.Head.Ingress
	backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: service, Port: networkingv1.ServiceBackendPort{Name: "dashboard"}}}
	paths := []networkingv1.HTTPIngressPath{{Path: cmp.Or(options.Path, "/"), PathType: new(networkingv1.PathTypeImplementationSpecific), Backend: backend}}
	rule := networkingv1.IngressRule{Host: options.Host}
	rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: paths}
	return &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Name: c.name + "-head-ingress"}, Spec: networkingv1.IngressSpec{TLS: options.TLS, Rules: []networkingv1.IngressRule{rule}},
	}
}
