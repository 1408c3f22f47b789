package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/cohort"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/grant"
	"github.com/berth-sh/berth/internal/wording"
)

// GuaranteeKey is the resource that a guarantee is stored under. It also takes the quota's key for it.
func GuaranteeKey(key string) string { return strings.TrimPrefix(strings.TrimSpace(key), "requests.") }

// speltGuarantees leaves out those of zero, and refuses what no cluster could keep. The quota must be normalised.
func (p Policy) speltGuarantees() (spelt Amounts, _ error) {
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(p.Guaranteed)) {
		name, text := GuaranteeKey(key), strings.TrimSpace(p.Guaranteed[key])
		amount, err := resource.ParseQuantity(text)
		count, field := amount.Value(), "guaranteed."+name
		switch ceiling := p.ceiling(name); {
		case strings.HasSuffix(name, corev1.ResourceClaimsPerClass), strings.HasPrefix(name, grant.ClassResource("")):
			return nil, fault.Invalid.Fieldf(field, "the devices of a DeviceClass cannot be guaranteed, since Kueue does not count them by default")
		case !helper.IsExtendedResourceName(corev1.ResourceName(name)) || !grant.IsAccelerator(name) || QuotaKey(name) != grant.QuotaKey(name):
			return nil, fault.Invalid.Fieldf("guaranteed", "%.80q is not an accelerator such as nvidia.com/gpu, and only those can be guaranteed", key)
		case seen[name]:
			return nil, fault.Invalid.Fieldf(field, "%s is guaranteed twice, under two spellings", name)
		case err != nil || count < 0 || amount.CmpInt64(count) != 0 || suffixOf.FindString(text) != "":
			return nil, fault.Invalid.Fieldf(field, "the guarantee of %s: %.40q is not a whole number such as 4", name, text)
		case ceiling != cohort.Unlimited && count > ceiling:
			return nil, fault.Invalid.Fieldf(field, "the guarantee of %s is above the quota of %d: raise the quota, or lower the guarantee", cohort.InWords(corev1.ResourceName(name), count), ceiling)
		}
		if seen[name] = true; count > 0 {
			if spelt == nil {
				spelt = Amounts{}
			}
			spelt[name] = fmt.Sprint(count)
		}
	}
	return spelt, nil
}

// ceiling is the most of an accelerator that the policy allows.
func (p Policy) ceiling(name string) int64 {
	if amount, err := resource.ParseQuantity(strings.TrimSpace(p.Quota[grant.QuotaKey(name)])); err == nil {
		return amount.Value()
	}
	if grant.IsShare(name) || slices.Contains(p.Grants.Unlimited, grant.QuotaKey(name)) {
		return cohort.Unlimited
	}
	return 0
}

// guaranteed needs a policy that has been normalised.
func (p Policy) guaranteed() cohort.Counts {
	counts := cohort.Counts{}
	amounts, _ := p.Guaranteed.parse("")
	for name, amount := range amounts {
		counts[name] = amount.Value()
	}
	return counts
}

// raised are the resources of which the policy guarantees more than before. Only those are held against the cluster.
func (p Policy) raised(before Policy) []corev1.ResourceName {
	now, was := p.guaranteed(), before.guaranteed()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(name corev1.ResourceName) bool { return now[name] <= was[name] })
}

// among finds b's stored policy among its cluster's bindings, and returns the others too.
func (b Binding) among(all []Binding) (stored Policy, others []Binding) {
	for _, binding := range all {
		if binding.Workspace == b.Workspace {
			stored = binding.Policy
		} else {
			others = append(others, binding)
		}
	}
	return stored, others
}

// checkCards refuses to raise a guarantee beyond the cards that are guaranteed to nobody else.
func (b Binding) checkCards(before Policy, others []Binding, cards cohort.Counts) error {
	for _, name := range b.raised(before) {
		var promised int64
		for _, other := range others {
			promised += other.guaranteed()[name]
		}
		if wanted := b.guaranteed()[name]; wanted > cards[name]-promised {
			has := fmt.Sprintf("the nodes of cluster %s have %d", b.Cluster, cards[name])
			if promised > 0 {
				has += fmt.Sprintf(", and other workspaces are guaranteed %d, which leaves %d", promised, max(0, cards[name]-promised))
			}
			return fault.Conflict.Fieldf("guaranteed."+string(name), "%s cannot be guaranteed: %s", cohort.InWords(name, wanted), has)
		}
	}
	return nil
}

// foresight is what a look at the cluster has shown before a guarantee is raised.
type foresight struct {
	// cards is nil if none is raised.
	cards    cohort.Counts
	standing *cohort.QueueStanding
	// warnings name other workspaces, and are for admins alone.
	warnings []BindingWarning
}

func (f foresight) addTo(state BindingState) BindingState {
	state.Warnings = append(state.Warnings, f.warnings...)
	return state
}

// foresee refuses a guarantee that the cluster could not keep. Lowering one asks nothing of the cluster.
func (w *Workspaces) foresee(ctx context.Context, b Binding) (f foresight, _ error) {
	all, err := w.BindingsOn(ctx, b.Cluster)
	before, others := b.among(all)
	if err != nil || len(b.raised(before)) == 0 {
		return f, err
	}
	site, err := w.site(ctx, b.Cluster)
	if err != nil {
		return f, err
	}
	id, err := w.cohortID(ctx, b.Cluster)
	if err != nil {
		return f, err
	}
	if site.offer, err = w.freshOffer(ctx, b.Cluster, site); err != nil {
		return f, cluster.Failure(b.Cluster, err)
	}
	standings, err := cohort.Cohort{Clients: site.clients, ID: id}.Inspect(ctx, membersOf(append(others, b)), b.member())
	if err != nil {
		return f, cluster.Failure(b.Cluster, err)
	}
	f = foresight{cards: site.offer.cards, standing: standings[b.Namespace]}
	for _, other := range others {
		for _, problem := range standings[other.Namespace].Problems {
			f.warnings = append(f.warnings, BindingWarning{Field: "guaranteed", Message: "workspace " + other.Workspace + ": " + problem})
		}
	}
	return f, b.checkCards(before, others, f.cards)
}

// aboveCluster warns of each ceiling that all of the cluster's nodes together could not fill.
func (b Binding) aboveCluster(offered offer) (warnings []BindingWarning) {
	for _, key := range slices.Sorted(maps.Keys(b.Quota)) {
		name, counts := grant.CountedBy(key)
		has, ceiling := offered.cards[corev1.ResourceName(name)], b.ceiling(name)
		// No node need count a share of a card, or what a DeviceClass serves.
		uncounted := has == 0 && grant.IsShare(name) || strings.HasPrefix(name, grant.ClassResource("")) || slices.Contains(slices.Collect(maps.Values(offered.classes)), name)
		if !counts || offered.cards == nil || uncounted || ceiling <= has {
			continue
		}
		outlook := "the rest can never be used"
		if offered.grows {
			outlook = "the rest depends on the nodes that its autoscaler may add"
		}
		warnings = append(warnings, BindingWarning{Field: "quota." + key,
			Message: fmt.Sprintf("the quota of %s is above the %d that all of cluster %s has: %s", cohort.InWords(corev1.ResourceName(name), ceiling), has, b.Cluster, outlook)})
	}
	return warnings
}

// aboutQueue warns of the queue's problems, and of what a guarantee does not mean on this cluster.
func (b Binding) aboutQueue(offered offer) (warnings []BindingWarning) {
	warn := func(format string, args ...any) {
		warnings = append(warnings, BindingWarning{Field: "guaranteed", Message: fmt.Sprintf(format, args...)})
	}
	if b.Queue != nil {
		for _, problem := range b.Queue.Problems {
			warn("workspace %s: %s", b.Workspace, problem)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Guaranteed)) {
		if offered.shared.Has(name) {
			warn("cluster %s offers each of its %s several times: the guarantee counts those shares, and reserves no whole card and none of its memory", b.Cluster, wording.Resources(name))
		}
		if offered.grows {
			warn("Kueue gives out only the %s that cluster %s has now, and a pod that waits for more does not make its autoscaler add a node", wording.Resources(name), b.Cluster)
		}
	}
	return warnings
}
