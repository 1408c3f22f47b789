package controllers

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// demand is one key of a quota, seen from a whole workload and not from its last pod.
type demand struct {
	shim.Excess
	// needed is for all its pods or claims; free is what it could have, counting what it already holds.
	needed, free resource.Quantity
}

// demands scales the excesses behind a finding to a workload that wants some objects, has some, and will give up its old pods.
func (w *workload) demands(f report.Finding, exceeded []shim.Excess, wanted, have int, old []*pod) []demand {
	var demands []demand
	for _, excess := range exceeded {
		if "ResourceQuota "+excess.Quota != f.Shortfalls[0].Holder {
			continue
		}
		d := demand{Excess: excess, needed: times(excess.Requested, wanted), free: excess.Hard.DeepCopy()}
		d.free.Sub(excess.Used)
		d.free.Add(times(excess.Requested, have))
		for _, p := range old {
			d.free.Add(w.usage(p.Pod, excess.Quota)[excess.Resource])
		}
		demands = append(demands, d)
	}
	return demands
}

// usage is what a pod holds of one quota.
func (w *workload) usage(pod *corev1.Pod, name string) corev1.ResourceList {
	return w.API.PodUsage(pod, name)
}

// overQuota tells a workload that is too large from one that is only stuck behind its own old pods.
func (s *podSet) overQuota(f report.Finding, exceeded []shim.Excess) report.Finding {
	demands := s.demands(f, exceeded, max(s.replicas, len(s.pods)+1), len(s.pods), s.oldPods())
	lacking := slices.DeleteFunc(slices.Clone(demands), func(d demand) bool { return d.needed.Cmp(d.free) <= 0 })
	if len(lacking) > 0 {
		return s.wordDemands(f, lacking, max(s.replicas, len(s.pods)+1), "pod")
	}
	f.Code = "quota/rollout-blocked"
	f.Message = fmt.Sprintf("the new pod of %s cannot start while the old ones hold the quota", s.ref)
	remedy := "scale down first and change the template afterwards"
	if s.strategyPath != "" {
		remedy, f.Fields = "let an old pod stop first (maxSurge: 0, maxUnavailable: 1)", append([]string{s.strategyPath}, f.Fields...)
	}
	f.Help = strings.Replace(f.Help, "ask for less", remedy, 1)
	return f
}

// claimRefusal words the refusal of one claim of a template for all the claims that are still to come.
func (w *workload) claimRefusal(result shim.Result, path string) []report.Finding {
	findings := w.onBehalf(result.Findings, "a claim", path)
	have := 0
	for _, claim := range w.claims.byKey {
		if claim.ref == &w.ref && claim.path == path+"." && w.API.Get(claimKind, claim.namespace, claim.name) != nil {
			have++
		}
	}
	for i, f := range findings {
		if wanted := max(w.replicas, have+1); f.Code == "quota/exceeded" && len(f.Shortfalls) > 0 {
			findings[i] = w.wordDemands(f, w.demands(f, result.Exceeded, wanted, have, nil), wanted, "claim")
		}
	}
	return findings
}

// wordDemands keeps the API server's notes, except those about the single object's amounts.
func (w *workload) wordDemands(f report.Finding, demands []demand, wanted int, noun string) report.Finding {
	holder := "ResourceQuota " + demands[0].Quota
	others := slices.DeleteFunc(slices.Clone(f.Notes), func(note string) bool { return strings.HasPrefix(note, holder+", ") })
	f.Shortfalls, f.Notes = nil, nil
	var keys, grants []string
	for _, d := range demands {
		lacking, taken := d.needed.DeepCopy(), d.Hard.DeepCopy()
		lacking.Sub(d.free)
		taken.Sub(d.free)
		keys, grants = append(keys, string(d.Resource)), append(grants, wording.More(d.Resource, lacking))
		f.Shortfalls = append(f.Shortfalls, report.Shortfall{Holder: holder, Resource: string(d.Resource), Needed: d.show(d.needed), Free: d.show(d.free)})
		f.Notes = append(f.Notes, fmt.Sprintf("%s, %s: needs %s × %s = %s; %s of %s used by others, %s free",
			holder, d.Resource, report.Count(wanted, noun), d.show(d.Requested), d.show(d.needed), d.show(taken), d.show(d.Hard), d.show(d.free)))
	}
	f.Notes = append(f.Notes, others...)
	f.Message = fmt.Sprintf("%s asks for more %s than %s has left", w.ref, wording.Resources(keys...), holder)
	f.Help = "ask for less, or have an admin grant " + strings.Join(grants, " and ")
	if wanted > 1 && w.replicasPath != "" {
		f.Fields = append(f.Fields, w.replicasPath)
	}
	return f
}

// show never gives a negative amount, and writes a count as 20000, not as 20k.
func (d demand) show(amount resource.Quantity) string {
	if amount.Sign() < 0 {
		return "0"
	}
	if whole, ok := amount.AsInt64(); ok && d.Hard.Format != resource.BinarySI && whole < 1e6 {
		return fmt.Sprint(whole)
	}
	return amount.String()
}

func times(amount resource.Quantity, n int) resource.Quantity {
	product := amount.DeepCopy()
	product.Mul(int64(n))
	return product
}
