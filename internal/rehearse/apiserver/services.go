package apiserver

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// allocator gives a Service the addresses and node ports that the real registry, whose
// code for this is not exported, gives it before validation.
type allocator struct {
	*Server
	at       key
	subject  cause.Ref
	creating bool
	// refusals are what the cluster cannot give, however valid the Service is.
	refusals []cause.Cause
}

// allocate leaves any other object as it is. For a create, old is nil.
func (r *request) allocate(object, old runtime.Object) (errs field.ErrorList, refusals []cause.Cause) {
	a := allocator{Server: r.Server, at: r.at, subject: r.subject, creating: r.old == nil}
	if service, ok := object.(*core.Service); ok {
		before, _ := old.(*core.Service)
		errs = a.assign(service, before)
	}
	return errs, a.refusals
}

func (a *allocator) refuse(rule cause.Simple, path, value string, notes ...cause.Note) {
	a.refusals = append(a.refusals, cause.Cause{Rule: rule, Detail: value, Fields: []string{path}, Notes: notes})
}

func (a *allocator) assign(service, old *core.Service) field.ErrorList {
	if old != nil && old.Spec.Type == core.ServiceTypeExternalName {
		old = nil
	}
	keepAddresses(&service.Spec, old)
	if service.Spec.Type == core.ServiceTypeExternalName {
		return nil
	}
	if errs := validation.ValidateServiceClusterIPsRelatedFields(service, old); len(errs) > 0 {
		return errs
	}
	if errs := a.chooseFamilies(&service.Spec); len(errs)+len(a.refusals) > 0 {
		return errs
	}
	a.assignAddresses(&service.Spec, old)
	return a.assignNodePorts(service, old)
}

// keepAddresses carries over what was allocated before, and keeps clusterIP and clusterIPs in step.
func keepAddresses(spec *core.ServiceSpec, old *core.Service) {
	needsAddress := spec.Type != core.ServiceTypeExternalName
	if old != nil && needsAddress {
		spec.ClusterIP = cmp.Or(spec.ClusterIP, old.Spec.ClusterIP)
		spec.IPFamilyPolicy = cmp.Or(spec.IPFamilyPolicy, old.Spec.IPFamilyPolicy)
		if len(spec.ClusterIPs) == 0 {
			spec.ClusterIPs = slices.Clone(old.Spec.ClusterIPs)
		}
		if spec.ClusterIP != old.Spec.ClusterIP && slices.Equal(spec.ClusterIPs, old.Spec.ClusterIPs) {
			spec.ClusterIPs = nil
		}
		if ptr.Deref(spec.IPFamilyPolicy, "") == core.IPFamilyPolicySingleStack && len(old.Spec.IPFamilies) == 2 {
			spec.ClusterIPs, spec.IPFamilies = spec.ClusterIPs[:min(1, len(spec.ClusterIPs))], spec.IPFamilies[:min(1, len(spec.IPFamilies))]
		}
	}
	if spec.ClusterIP != "" && len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	if needsAddress && spec.IPFamilyPolicy == nil {
		spec.IPFamilyPolicy = ptr.To(core.IPFamilyPolicySingleStack)
		if isHeadlessWithoutSelector(spec) {
			spec.IPFamilyPolicy = ptr.To(core.IPFamilyPolicyRequireDualStack)
		}
	}
}

// isHeadlessWithoutSelector is true of a Service that may use any family.
func isHeadlessWithoutSelector(spec *core.ServiceSpec) bool {
	return spec.ClusterIP == core.ClusterIPNone && len(spec.Selector) == 0
}

func familyOf(address string) core.IPFamily {
	if strings.Contains(address, ":") {
		return core.IPv6Protocol
	}
	return core.IPv4Protocol
}

// chooseFamilies answers in the real registry's words.
func (a *allocator) chooseFamilies(spec *core.ServiceSpec) (errs field.ErrorList) {
	policy := field.NewPath("spec", "ipFamilyPolicy")
	if *spec.IPFamilyPolicy == core.IPFamilyPolicySingleStack && max(len(spec.ClusterIPs), len(spec.IPFamilies)) > 1 {
		return append(errs, field.Invalid(policy, *spec.IPFamilyPolicy, "must be 'RequireDualStack' or 'PreferDualStack' when multiple IP families are specified"))
	}
	for i, address := range spec.ClusterIPs {
		if i >= len(spec.IPFamilies) && address != core.ClusterIPNone {
			spec.IPFamilies = append(spec.IPFamilies, familyOf(address))
		}
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []core.IPFamily{core.IPv4Protocol}
	}
	dualStack := *spec.IPFamilyPolicy == core.IPFamilyPolicyRequireDualStack
	if (dualStack || slices.Contains(spec.IPFamilies, core.IPv6Protocol)) && !isHeadlessWithoutSelector(spec) && a.lacksIPv6() {
		if dualStack {
			return append(errs, field.Invalid(policy, *spec.IPFamilyPolicy, "this cluster is not configured for dual-stack services"))
		}
		a.refuse(cause.NoIPv6, policy.String(), "")
	}
	return nil
}

// lacksIPv6 is true if no Service, service range or node of the cluster has an IPv6 address.
func (s *Server) lacksIPv6() bool {
	addresses := s.serviceRanges()
	for _, service := range List[corev1.Service](s, "") {
		addresses = append(addresses, service.Spec.ClusterIPs...)
	}
	for _, node := range s.snap.Nodes() {
		addresses = append(addresses, node.Node().Spec.PodCIDRs...)
		for _, address := range node.Node().Status.Addresses {
			addresses = append(addresses, address.Address)
		}
	}
	hasIPv6 := slices.ContainsFunc(addresses, func(address string) bool { return familyOf(address) == core.IPv6Protocol })
	return !hasIPv6 && (len(s.serviceRanges()) > 0 || s.Needs(snapshot.Service, "") && s.Needs(snapshot.Node, ""))
}

func (s *Server) serviceRanges() []string {
	var ranges []string
	for _, cidr := range List[networkingv1.ServiceCIDR](s, "") {
		ranges = append(ranges, cidr.Spec.CIDRs...)
	}
	return ranges
}
