package apiserver

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

func (a *allocator) assignAddresses(spec *core.ServiceSpec, old *core.Service) {
	if spec.ClusterIP == core.ClusterIPNone {
		return
	}
	// A changed address is for validation to refuse.
	if old == nil {
		for _, address := range spec.ClusterIPs {
			a.checkAddress(address)
		}
	}
	// Invented addresses come from the ranges for benchmarks and documentation, which no chart asks for.
	for _, family := range spec.IPFamilies[min(len(spec.ClusterIPs), len(spec.IPFamilies)):] {
		address := fmt.Sprintf("198.18.%d.%d", a.revision>>8&255, a.revision&255)
		if family == core.IPv6Protocol {
			address = fmt.Sprintf("2001:db8::%x", a.revision&0xfff+1)
		}
		spec.ClusterIPs = append(spec.ClusterIPs, address)
	}
	spec.ClusterIP = spec.ClusterIPs[0]
}

func (a *allocator) checkAddress(address string) {
	for _, other := range a.otherServices() {
		if slices.Contains(other.Spec.ClusterIPs, address) || other.Spec.ClusterIP == address {
			a.refuse(cause.ClusterIPInUse, "spec.clusterIP", address, a.allocatedTo(other))
			return
		}
	}
	ranges := a.serviceRanges()
	if len(ranges) == 0 {
		a.AddGap(cause.Gap{Part: cause.FixedClusterIP, Object: a.subject, Reason: cause.NoServiceCIDR})
		return
	}
	for _, text := range ranges {
		prefix, errPrefix := netip.ParsePrefix(text)
		if parsed, err := netip.ParseAddr(address); err == nil && errPrefix == nil && prefix.Contains(parsed) {
			return
		}
	}
	a.refuse(cause.ClusterIPOutOfRange, "spec.clusterIP", address, cause.Note{Topic: cause.ServiceRanges, Detail: strings.Join(ranges, ", ")})
}

func (a *allocator) otherServices() []*corev1.Service {
	return slices.DeleteFunc(List[corev1.Service](a.Server, ""), func(other *corev1.Service) bool { return key{other.Namespace, other.Name} == a.at })
}

// allocatedTo keeps other tenants' names out of the report.
func (a *allocator) allocatedTo(other *corev1.Service) cause.Note {
	if other.Namespace != a.at.namespace {
		return cause.Note{Topic: cause.AllocatedElsewhere}
	}
	return cause.Note{Topic: cause.AllocatedTo, Object: key{other.Namespace, other.Name}.ref(snapshot.Service)}
}
