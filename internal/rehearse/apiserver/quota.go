package apiserver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// checkQuota asks each quota of the namespace by itself, so that all that refuse are reported.
func (r *request) checkQuota() {
	if r.at.namespace == "" {
		return
	}
	r.Needs(snapshot.ResourceQuota, r.at.namespace)
	evaluator, attributes := r.evaluatorFor(r.kind.Resource.GroupResource()), r.attributes()
	for _, tracked := range r.quotasOf(r.at.namespace).quotas {
		if matches, err := evaluator.Matches(tracked.quota, r.object); err != nil || !matches || !evaluator.Handles(attributes) {
			continue
		}
		keys := evaluator.MatchingResources(quota.ResourceNames(tracked.quota.Spec.Hard))
		if evaluator.Constraints(keys, r.object) != nil {
			r.add(r.unstated(tracked, evaluator, keys))
		}
		if _, err := resourcequota.CheckRequest([]corev1.ResourceQuota{*tracked.quota}, attributes, unconstrained{evaluator}, nil); err != nil {
			r.explainExcess(tracked, evaluator, err)
		} else if tracked.estimated.HasAny(keys...) {
			r.AddGap(cause.Gap{Part: cause.UseOfQuota, Object: tracked.ref(), Reason: cause.NoQuotaStatus})
		}
	}
}

// unconstrained lets the amounts be checked even when some container states none.
type unconstrained struct{ quota.Evaluator }

func (unconstrained) Constraints([]corev1.ResourceName, runtime.Object) error { return nil }

// hasRoomFor is the quota check for a new object that is known to pass all others.
func (s *Server) hasRoomFor(e *entry) (fits bool) {
	s.WithGates(func() {
		fits = !slices.ContainsFunc(s.quotasOf(e.key.namespace).quotas, func(tracked *trackedQuota) bool { return len(tracked.shortfalls(tracked.usage(s, e))) > 0 })
	})
	return fits
}

// shortfalls are the keys that have no room for a further use.
func (tracked *trackedQuota) shortfalls(usage corev1.ResourceList) (all []cause.Shortfall) {
	for _, name := range slices.Sorted(maps.Keys(usage)) {
		hard, limited := tracked.quota.Spec.Hard[name]
		needed, free := usage[name], hard.DeepCopy()
		if free.Sub(tracked.quota.Status.Used[name]); limited && needed.Sign() > 0 && needed.Cmp(free) > 0 {
			all = append(all, cause.Shortfall{Holder: tracked.ref(), Resource: name, Needed: needed.DeepCopy(), Free: free, Hard: hard.DeepCopy()})
		}
	}
	return all
}

func (r *request) unstated(tracked *trackedQuota, evaluator quota.Evaluator, keys []corev1.ResourceName) cause.Cause {
	c := cause.Cause{Rule: cause.QuotaUnstated, Related: tracked.ref()}
	slices.Sort(keys)
	var missing []string
	for path, container := range containersOf(r.object.(*core.Pod)) {
		var lacks []string
		for _, key := range keys {
			if evaluator.Constraints([]corev1.ResourceName{key}, &core.Pod{Spec: core.PodSpec{Containers: []core.Container{*container}}}) != nil {
				list, name := splitKey(key)
				lacks, c.Fields = append(lacks, string(key)), append(c.Fields, fmt.Sprintf("%s.resources.%s[%s]", path, list, name))
			}
		}
		if len(lacks) > 0 {
			missing, c.Container = append(missing, lacks...), cmp.Or(c.Container, container.Name)
			c.Notes = append(c.Notes, cause.Note{Topic: cause.ContainerLacks, Container: container.Name, Detail: strings.Join(lacks, ", ")})
		}
	}
	slices.Sort(missing)
	c.Detail = strings.Join(slices.Compact(missing), ", ")
	if !r.Knows(snapshot.LimitRange, r.at.namespace) {
		return c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.LimitRangesUnknown}, Gap: r.unread(snapshot.LimitRange, r.at.namespace)})
	}
	return c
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
