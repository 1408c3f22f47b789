package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/berth-sh/berth/internal/report"
)

// Address is one way to reach a release.
type Address struct {
	Object report.Object `json:"object"`
	// Address is host:port, or a URL for an Ingress. A node port has no host.
	Address string `json:"address" doc:"host:port; a URL for an Ingress; :port for a port of every node"`
	Reach   string `json:"reach" enum:"cluster,nodes,outside" doc:"cluster: from pods only"`
}

// Addresses lists those that reach furthest first.
func (r *Release) Addresses(ctx context.Context) ([]Address, error) {
	o, err := r.observe(ctx)
	if err != nil {
		return nil, err
	}
	return o.addresses(), nil
}

func (o *observation) addresses() []Address {
	all := []Address{}
	for _, d := range o.objects {
		if ingress := named(o.ingresses, d.namespace, d.GetName()); ingress != nil && d.is("Ingress") {
			all = append(all, ingressAddresses(d.object, ingress)...)
		}
	}
	for _, s := range o.releaseServices() {
		for _, port := range s.Spec.Ports {
			all = append(all, serviceAddresses(s, port)...)
		}
	}
	order := []string{"outside", "nodes", "cluster"}
	slices.SortStableFunc(all, func(a, b Address) int { return slices.Index(order, a.Reach) - slices.Index(order, b.Reach) })
	return slices.Compact(all)
}

func serviceAddresses(s service, port corev1.ServicePort) []Address {
	number := strconv.Itoa(int(port.Port))
	all := []Address{{s.source.object, net.JoinHostPort(s.Name+"."+s.Namespace+".svc", number), "cluster"}}
	if port.NodePort != 0 {
		all = append(all, Address{s.source.object, fmt.Sprintf(":%d", port.NodePort), "nodes"})
	}
	for _, balancer := range s.Status.LoadBalancer.Ingress {
		all = append(all, Address{s.source.object, net.JoinHostPort(cmp.Or(balancer.Hostname, balancer.IP), number), "outside"})
	}
	return all
}

func ingressAddresses(object report.Object, ingress *networkingv1.Ingress) []Address {
	var all []Address
	for _, rule := range ingress.Spec.Rules {
		host, scheme, path := rule.Host, "http", "/"
		if balancers := ingress.Status.LoadBalancer.Ingress; host == "" && len(balancers) > 0 {
			host = cmp.Or(balancers[0].Hostname, balancers[0].IP)
		}
		if slices.ContainsFunc(ingress.Spec.TLS, func(tls networkingv1.IngressTLS) bool { return slices.Contains(tls.Hosts, host) }) {
			scheme = "https"
		}
		if rule.HTTP != nil && len(rule.HTTP.Paths) > 0 {
			path = cmp.Or(rule.HTTP.Paths[0].Path, path)
		}
		if host != "" {
			all = append(all, Address{object, scheme + "://" + host + path, "outside"})
		}
	}
	return all
}
