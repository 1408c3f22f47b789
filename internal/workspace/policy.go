package workspace

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
)

// Amounts are Kubernetes quantities by resource or quota key.
type Amounts map[string]string

// Policy is what an admin imposes on a binding's namespace. Its JSON is a stored format.
type Policy struct {
	Quota       Amounts `json:"quota,omitzero" required:"false" doc:"By ResourceQuota key, such as requests.cpu or requests.nvidia.com/gpu. Left out, it is the default quota. A key that it lacks has no limit, but an accelerator is zero"`
	Guaranteed  Amounts `json:"guaranteed,omitempty" maxProperties:"32" doc:"By resource, such as nvidia.com/gpu: the accelerators that the workspace gets back from borrowers on demand. It needs Kueue, and is at most the quota"`
	Limits      Limits  `json:"limits,omitzero" required:"false"`
	PodSecurity string  `json:"podSecurity,omitempty" enum:"privileged,baseline,restricted" doc:"baseline unless given"`
	Isolated    *bool   `json:"isolated,omitempty" doc:"Refuse traffic from other workspaces. Left out, a new binding does, and one that exists stays as it is"`
	Grants      Grants  `json:"grants,omitzero" required:"false"`
}

// IsIsolated is false of a stored policy that does not say.
func (p Policy) IsIsolated() bool { return p.Isolated != nil && *p.Isolated }

// normalised fills in the defaults and spells the quota's keys as Kubernetes enforces them. It refuses what the cluster
// would, and slips that the stored policy does not have already. stored is empty for a new binding.
func (p Policy) normalised(stored Policy) (_ Policy, err error) {
	p.PodSecurity, p.Isolated = cmp.Or(p.PodSecurity, "baseline"), cmp.Or(p.Isolated, stored.Isolated, new(true))
	if p.Quota == nil {
		p.Quota = DefaultQuota()
		for _, name := range p.Grants.Unlimited {
			delete(p.Quota, QuotaKey(name))
		}
	}
	quota := Amounts{}
	for key, amount := range p.Quota {
		if _, twice := quota[QuotaKey(key)]; twice {
			return Policy{}, fault.Invalid.Fieldf("quota", "the quota sets %s twice, under two spellings", QuotaKey(key))
		}
		quota[QuotaKey(key)] = amount
	}
	p.Quota = quota
	if p.Grants, err = p.Grants.Spelt(); err != nil {
		return Policy{}, err
	}
	if err := cmp.Or(p.checkSlips(stored), p.checkQuota(), p.checkLimits()); err != nil {
		return p, err
	}
	p.Guaranteed, err = p.speltGuarantees()
	return p, err
}

// QuotaKey adds the prefix without which Kubernetes takes a key such as nvidia.com/gpu and never counts it.
func QuotaKey(key string) string {
	if name := strings.TrimPrefix(key, "requests."); strings.HasPrefix(name, grant.ClassResource("")) {
		return grant.QuotaKey(name)
	}
	counted := strings.HasPrefix(key, "count/") || strings.HasPrefix(key, "limits.") || strings.Contains(key, ".k8s.io/")
	if key == "cpu" || key == "memory" || key == "storage" || !counted && helper.IsExtendedResourceName(corev1.ResourceName(key)) {
		return "requests." + key
	}
	return key
}

func (p Policy) checkQuota() error {
	for _, key := range p.Grants.Unlimited {
		if amount, limited := p.Quota[key]; limited {
			return fault.Invalid.Fieldf("grants.unlimited", "%s is unlimited, and has a quota of %.40s too: leave one out", key, amount)
		}
	}
	hard, err := p.Quota.parse("quota")
	if err != nil {
		return err
	}
	spec := core.ResourceQuotaSpec{Hard: core.ResourceList{}}
	for name, amount := range hard {
		spec.Hard[core.ResourceName(name)] = amount
	}
	if problems := validation.ValidateResourceQuotaSpec(&spec, field.NewPath("quota")); len(problems) > 0 {
		return fault.Invalid.Fieldf("quota", "the quota for %s: %s", strings.TrimSuffix(strings.TrimPrefix(problems[0].Field, "quota.hard["), "]"), problems[0].Detail)
	}
	return nil
}

// resourceQuota needs a policy that has been normalised.
func (p Policy) resourceQuota(meta metav1.ObjectMeta, offered offer) *corev1.ResourceQuota {
	hard, _ := p.quotaOn(offered).parse("")
	return &corev1.ResourceQuota{ObjectMeta: meta, Spec: corev1.ResourceQuotaSpec{Hard: hard}}
}

func (a Amounts) parse(field string) (corev1.ResourceList, error) {
	list := corev1.ResourceList{}
	for _, key := range slices.Sorted(maps.Keys(a)) {
		amount, err := resource.ParseQuantity(strings.TrimSpace(a[key]))
		if err != nil {
			return nil, fault.Invalid.Fieldf(field+"."+key, "%s: %.40q is not an amount such as 4, 500m or 16Gi", key, a[key])
		}
		list[corev1.ResourceName(key)] = amount
	}
	return list, nil
}
