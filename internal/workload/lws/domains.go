package lws

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// These bound the domains that are tried for a course in which all groups fit, and for one in which a group does not.
const (
	maxLuckyTries   = 200
	maxUnluckyTries = 20
)

// domains is exclusive topology. The scheduler picks a leader's domain without regard to its workers,
// so other orders of events go through the domains that it could have picked.
type domains struct {
	operator.Exclusive
	w *workload.Workload
	// tried holds, for the index of a group, the domains that its leader has left again.
	tried map[int][]string
	tries int
}

// newDomains is nil without a topology key.
func newDomains(w *workload.Workload, key string) *domains {
	if key == "" {
		return nil
	}
	return &domains{Exclusive: operator.Exclusive{TopologyKey: key, GroupLabel: groupKeyLabel}, w: w, tried: map[int][]string{}}
}

// claim leaves alone a pod that has both kinds of rule for the topology already.
func claim(e operator.Exclusive, pod *corev1.Pod) {
	has := func(terms []corev1.PodAffinityTerm) bool {
		return slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == e.TopologyKey })
	}
	if a := pod.Spec.Affinity; a == nil || a.PodAffinity == nil || a.PodAntiAffinity == nil ||
		!has(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) || !has(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) {
		e.Claim(pod)
	}
}

// lead gives a leader its rules, and keeps it out of the domains that it has tried.
func (d *domains) lead(pod *corev1.Pod, index int) {
	d.w.PicksDomains = true
	if claim(d.Exclusive, pod); len(d.tried[index]) == 0 {
		return
	}
	affinity := cmp.Or(pod.Spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	required := cmp.Or(affinity.RequiredDuringSchedulingIgnoredDuringExecution, &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)})
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: d.TopologyKey, Operator: corev1.NodeSelectorOpNotIn, Values: d.tried[index]})
	}
	pod.Spec.Affinity.NodeAffinity, affinity.RequiredDuringSchedulingIgnoredDuringExecution = affinity, required
}

// triesAnother reports whether a new group is to start again, in another domain. Its pods have been offered to the scheduler.
func (d *domains) triesAnother(g *group) bool {
	if d == nil || d.w.Order.Domains == workload.AnyDomain || g.leader.Adopted {
		return false
	}
	leaves := g.hasWorker(workload.Pending) && d.tries < maxLuckyTries
	if d.w.Order.Domains == workload.UnluckyDomain {
		// No other domain takes this leader, so it goes back to those that did.
		if g.leader.State == workload.Pending && len(d.tried[g.index]) > 0 {
			d.tried[g.index], d.tries = nil, maxUnluckyTries
			return true
		}
		leaves = g.ready() && g.size > 1 && d.tries < maxUnluckyTries
	}
	if !leaves {
		return false
	}
	domain, known := d.Domain(g.leader)
	if known {
		d.tried[g.index], d.tries = append(d.tried[g.index], domain), d.tries+1
	}
	return known
}
