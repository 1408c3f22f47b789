package apiserver

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/cause"
)

func (r *request) assignAddresses(spec *core.ServiceSpec, old *core.Service) (errs field.ErrorList) {
	if spec.ClusterIP == core.ClusterIPNone {
		return nil
	}
	// A changed address is for validation to refuse.
	for _, address := range spec.ClusterIPs {
		if old == nil {
			if reason := r.whyNotAddress(address); reason != "" {
				errs = append(errs, field.Invalid(field.NewPath("spec", "clusterIP"), address, reason))
			}
		}
	}
	// Invented addresses come from the ranges for benchmarks and documentation, which no chart asks for.
	for _, family := range spec.IPFamilies[min(len(spec.ClusterIPs), len(spec.IPFamilies)):] {
		address := fmt.Sprintf("198.18.%d.%d", r.revision>>8&255, r.revision&255)
		if family == core.IPv6Protocol {
			address = fmt.Sprintf("2001:db8::%x", r.revision&0xfff+1)
		}
		spec.ClusterIPs = append(spec.ClusterIPs, address)
	}
	spec.ClusterIP = spec.ClusterIPs[0]
	return errs
}

func (r *request) whyNotAddress(address string) string {
	for _, other := range r.otherServices() {
		if slices.Contains(other.Spec.ClusterIPs, address) || other.Spec.ClusterIP == address {
			return "is already the address of " + r.nameOf(other)
		}
	}
	ranges := r.serviceRanges()
	if len(ranges) == 0 {
		r.skip(cause.FixedClusterIP, cause.NoServiceCIDR)
		return ""
	}
	for _, text := range ranges {
		prefix, errPrefix := netip.ParsePrefix(text)
		if parsed, err := netip.ParseAddr(address); err == nil && errPrefix == nil && prefix.Contains(parsed) {
			return ""
		}
	}
	return "is outside the cluster's range, " + strings.Join(ranges, " and ")
}

func (r *request) otherServices() []*corev1.Service {
	return slices.DeleteFunc(List[corev1.Service](r.Server, ""), func(other *corev1.Service) bool { return key{other.Namespace, other.Name} == r.at })
}

// nameOf keeps other tenants' names out of the report.
func (r *request) nameOf(other *corev1.Service) string {
	if other.Namespace == r.at.namespace {
		return "Service " + other.Name
	}
	return "a Service in another namespace"
}
