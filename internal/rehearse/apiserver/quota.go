package apiserver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/report"
)

// checkQuota asks each quota of the namespace by itself, so that all that refuse are reported.
func (r *request) checkQuota() {
	if r.at.namespace == "" {
		return
	}
	r.needs(quotaKind, r.at.namespace)
	evaluator, attributes := r.chargerFor(r.kind.Resource.GroupResource()), r.attributes()
	for _, a := range r.ledger(r.at.namespace).accounts {
		if matches, err := evaluator.Matches(a.quota, r.object); err != nil || !matches || !evaluator.Handles(attributes) {
			continue
		}
		keys := evaluator.MatchingResources(quota.ResourceNames(a.quota.Spec.Hard))
		if evaluator.Constraints(keys, r.object) != nil {
			r.add(r.unstated(a, evaluator, keys))
		}
		if _, err := resourcequota.CheckRequest([]corev1.ResourceQuota{*a.quota}, attributes, unconstrained{evaluator}, nil); err != nil {
			r.explainExcess(a, evaluator, err)
		} else if a.guessed.HasAny(keys...) {
			r.Skip("the use of ResourceQuota "+a.quota.Name, "the snapshot has neither its status.used nor all the objects that it counts")
		}
	}
}

// unconstrained lets the amounts be checked even when some container states none.
type unconstrained struct{ quota.Evaluator }

func (unconstrained) Constraints([]corev1.ResourceName, runtime.Object) error { return nil }

// hasRoomFor is the quota check for a new object that is known to pass all others.
func (s *Server) hasRoomFor(e *entry) (fits bool) {
	s.WithGates(func() {
		fits = !slices.ContainsFunc(s.ledger(e.key.namespace).accounts, func(a *account) bool { return len(a.exceededBy(a.usage(s, e))) > 0 })
	})
	return fits
}

func (a *account) exceededBy(usage corev1.ResourceList) []Excess {
	var excess []Excess
	for _, name := range slices.Sorted(maps.Keys(usage)) {
		requested, total := usage[name], a.quota.Status.Used[name].DeepCopy()
		total.Add(requested)
		if hard, limited := a.quota.Spec.Hard[name]; limited && requested.Sign() > 0 && total.Cmp(hard) > 0 {
			excess = append(excess, Excess{a.quota.Name, name, requested.DeepCopy(), a.quota.Status.Used[name].DeepCopy(), hard.DeepCopy()})
		}
	}
	return excess
}

func (r *request) unstated(a *account, evaluator quota.Evaluator, keys []corev1.ResourceName) report.Finding {
	f := report.Finding{Code: "quota/unstated", Help: "set them in the values, or ask an admin for a LimitRange with defaults"}
	slices.Sort(keys)
	var missing []string
	for path, container := range containersOf(r.object.(*core.Pod)) {
		var lacks []string
		for _, key := range keys {
			if evaluator.Constraints([]corev1.ResourceName{key}, &core.Pod{Spec: core.PodSpec{Containers: []core.Container{*container}}}) != nil {
				list, name := splitKey(key)
				lacks, f.Fields = append(lacks, string(key)), append(f.Fields, fmt.Sprintf("%s.resources.%s[%s]", path, list, name))
			}
		}
		if len(lacks) > 0 {
			missing, f.Container = append(missing, lacks...), cmp.Or(f.Container, container.Name)
			f.Notes = append(f.Notes, fmt.Sprintf("container %s lacks %s", container.Name, strings.Join(lacks, ", ")))
		}
	}
	slices.Sort(missing)
	f.Message = fmt.Sprintf("%s must state %s for every container, because ResourceQuota %s counts it", r.subject, strings.Join(slices.Compact(missing), ", "), a.quota.Name)
	if !r.Knows(limitRangeKind, r.at.namespace) {
		f.Severity, f.Notes = report.Warning, append(f.Notes, "a LimitRange that the snapshot does not show may fill these in")
	}
	return f
}

func scopesOf(q *corev1.ResourceQuota) string {
	var scopes []string
	for _, scope := range q.Spec.Scopes {
		scopes = append(scopes, string(scope))
	}
	if q.Spec.ScopeSelector != nil {
		for _, e := range q.Spec.ScopeSelector.MatchExpressions {
			scopes = append(scopes, strings.TrimSpace(fmt.Sprintf("%s %s %s", e.ScopeName, e.Operator, strings.Join(e.Values, ", "))))
		}
	}
	return strings.Join(scopes, "; ")
}

// inUnitsOf writes an amount to be read beside a bound: a count as 20000, never as 20k or in Gi.
func inUnitsOf(bound, amount resource.Quantity) string {
	if whole, ok := amount.AsInt64(); ok && bound.Format != resource.BinarySI && whole < 1e6 {
		return strconv.FormatInt(whole, 10)
	}
	return amount.String()
}
