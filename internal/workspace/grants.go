package workspace

import (
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
)

// Grants widen what a workspace may do on a cluster. Its JSON is a stored format.
type Grants struct {
	Kinds           []string `json:"kinds,omitempty" maxItems:"100" doc:"Further kinds that members may write, such as pytorchjobs.kubeflow.org or *.kubeflow.org"`
	Unlimited       []string `json:"unlimited,omitempty" maxItems:"100" doc:"Accelerators that have no quota, by quota key"`
	PriorityClasses []string `json:"priorityClasses,omitempty" maxItems:"100" doc:"Those that pods and queued workloads may name, besides the cluster's default; * is all"`
	Taints          []string `json:"taints,omitempty" maxItems:"100" doc:"Those that pods may tolerate, as key or key=value; * is all"`
	NodeName        bool     `json:"nodeName,omitempty" doc:"Pods may name their node, which passes over the scheduler and its taints"`
	ExternalIPs     []string `json:"externalIPs,omitempty" maxItems:"100" doc:"The addresses that Services may have in externalIPs"`
	AllowFrom       []string `json:"allowFrom,omitempty" maxItems:"100" doc:"Workspaces and CIDR blocks whose traffic an isolated binding admits"`
	Hosts           []string `json:"hosts,omitempty" maxItems:"100" doc:"Hosts, or wildcards for them, that routes may use although they are held elsewhere; default is for routes that name none"`
}

// Spelt has each entry as it is stored, and the lists sorted. It refuses an entry that can mean nothing.
func (g Grants) Spelt() (Grants, error) {
	for _, list := range []struct {
		field, want string
		entries     *[]string
		spell       func(string) (string, bool)
	}{
		{"kinds", "a kind such as pytorchjobs.kubeflow.org", &g.Kinds, spellKind},
		{"unlimited", "an accelerator such as nvidia.com/gpu", &g.Unlimited, spellAccelerator},
		{"priorityClasses", "the name of a priority class, or *", &g.PriorityClasses, spellPriorityClass},
		{"taints", "a taint such as dedicated or dedicated=research, or *", &g.Taints, spellTaint},
		{"externalIPs", "an IP address", &g.ExternalIPs, spellAddress},
		{"allowFrom", "a workspace's name, or a CIDR block such as 10.1.0.0/16", &g.AllowFrom, spellSource},
		{"hosts", "a host such as app.example.com or *.example.com", &g.Hosts, spellHost},
	} {
		var spelt []string
		for _, entry := range *list.entries {
			word, ok := list.spell(strings.TrimSpace(entry))
			if !ok {
				return Grants{}, fault.Invalid.Fieldf("grants."+list.field, "%.80q is not %s", entry, list.want)
			}
			spelt = append(spelt, word)
		}
		slices.Sort(spelt)
		*list.entries = slices.Compact(spelt)
	}
	return g, nil
}

func isSubdomain(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

func spellKind(kind string) (string, bool) {
	kind = strings.ToLower(kind)
	group, all := strings.CutPrefix(kind, "*.")
	return kind, isSubdomain(group) && (!all || strings.Contains(group, "."))
}

func spellAccelerator(name string) (string, bool) {
	key := QuotaKey(name)
	_, counts := grant.CountedBy(key)
	return key, counts && len(validation.IsQualifiedName(key)) == 0
}

func spellPriorityClass(name string) (string, bool) {
	return name, name == grant.Any || isSubdomain(name)
}

// spellTaint also takes kubectl's form. A grant holds for every effect.
func spellTaint(taint string) (string, bool) {
	taint, effect, _ := strings.Cut(taint, ":")
	key, value, _ := strings.Cut(taint, "=")
	valid := taint == grant.Any || len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
	return taint, valid && slices.Contains([]string{"", "NoSchedule", "NoExecute", "PreferNoSchedule"}, effect)
}

func spellAddress(text string) (string, bool) {
	address, err := netip.ParseAddr(text)
	return address.String(), err == nil && address.Zone() == ""
}

func spellSource(source string) (string, bool) {
	if block, err := netip.ParsePrefix(source); err == nil {
		return block.Masked().String(), !block.Addr().Is4In6()
	}
	return source, len(validation.IsDNS1123Label(source)) == 0
}

// isBlock tells a CIDR block from a workspace's name.
func isBlock(source string) bool { return strings.Contains(source, "/") }

func spellHost(host string) (string, bool) {
	host = strings.ToLower(host)
	return host, host == grant.Any || isSubdomain(strings.TrimPrefix(host, "*."))
}

// terms are the binding's grants on a cluster that has this offer.
func (b Binding) terms(offered offer) grant.Terms {
	return grant.Terms{
		Workspace: b.Workspace, Isolated: b.IsIsolated(), NodeName: b.Grants.NodeName, Accelerators: b.accelerators(offered),
		Kinds: b.Grants.Kinds, PriorityClasses: b.Grants.PriorityClasses, Taints: slices.Concat(b.Grants.Taints, offered.taints()),
		ExternalIPs: b.Grants.ExternalIPs, SharedHosts: b.Grants.Hosts,
		AllowedBlocks: slices.DeleteFunc(slices.Clone(b.Grants.AllowFrom), func(source string) bool { return !isBlock(source) }),
	}
}
