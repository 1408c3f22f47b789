package apiserver

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	evaluators "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// quotaTracker follows the use of one namespace's quotas, as the quota controller does.
type quotaTracker struct{ quotas []*trackedQuota }

type trackedQuota struct {
	// quota is a private copy, whose status holds the current use.
	quota                   *corev1.ResourceQuota
	before, peak, stagePeak corev1.ResourceList
	// estimated are the keys whose starting use is only what the snapshot happens to show.
	estimated sets.Set[corev1.ResourceName]
}

func (s *Server) quotasOf(namespace string) *quotaTracker {
	tracker := s.trackers[namespace]
	if tracker == nil {
		tracker = &quotaTracker{}
		if namespace != "" {
			for _, q := range List[corev1.ResourceQuota](s, namespace) {
				tracked := s.trackQuota(q, q.Status.Used)
				tracked.raise(s.leastUsed[namespace])
				tracker.quotas = append(tracker.quotas, tracked)
			}
		}
		s.trackers[namespace] = tracker
	}
	return tracker
}

// restarted is a copy that follows the quotas from their present use. It shares the lists, which are replaced and never changed.
func (t *quotaTracker) restarted() *quotaTracker {
	copied := &quotaTracker{}
	for _, tracked := range t.quotas {
		copied.quotas = append(copied.quotas, &trackedQuota{quota: new(*tracked.quota), before: tracked.quota.Status.Used, peak: tracked.quota.Status.Used, estimated: tracked.estimated})
	}
	return copied
}

func (tracked *trackedQuota) ref() cause.Ref {
	return key{tracked.quota.Namespace, tracked.quota.Name}.ref(snapshot.ResourceQuota)
}

// trackQuota trusts the use that is recorded, and adds up the rest from the objects.
func (s *Server) trackQuota(q *corev1.ResourceQuota, recorded corev1.ResourceList) *trackedQuota {
	tracked := &trackedQuota{quota: q.DeepCopy(), estimated: sets.New[corev1.ResourceName]()}
	tracked.quota.Status.Hard = tracked.quota.Spec.Hard
	used := corev1.ResourceList{}
	for name := range q.Spec.Hard {
		amount, ok := recorded[name]
		if ok && amount.Sign() >= 0 {
			used[name] = amount
			continue
		}
		kind, counted := s.kindCountedBy(name)
		if !counted {
			continue
		}
		for _, e := range s.findAll(kind, q.Namespace) {
			amount.Add(tracked.usage(s, e)[name])
		}
		used[name] = amount
		if !s.Knows(kind, q.Namespace) {
			tracked.estimated.Insert(name)
		}
	}
	tracked.quota.Status.Used, tracked.before, tracked.peak = used, used.DeepCopy(), used.DeepCopy()
	return tracked
}

// kindCountedBy finds the kind whose objects count against a quota key.
func (s *Server) kindCountedBy(name corev1.ResourceName) (schema.GroupKind, bool) {
	// Claims count too towards an extended resource that a DeviceClass serves, but pods are what usually holds it.
	if len(s.evaluatorFor(schema.GroupResource{Resource: "pods"}).MatchingResources([]corev1.ResourceName{name})) > 0 {
		return snapshot.Pod, true
	}
	for kind, known := range builtIns() {
		gk := schema.ParseGroupKind(kind)
		if len(s.evaluatorFor(schema.GroupResource{Group: gk.Group, Resource: known.resource}).MatchingResources([]corev1.ResourceName{name})) > 0 {
			return gk, true
		}
	}
	definition, isCount := strings.CutPrefix(string(name), "count/")
	if crd := s.Get(snapshot.CRD, "", definition); crd != nil && len(servedBy(crd)) > 0 {
		return servedBy(crd)[0].GroupKind(), true
	}
	// A kind that is not defined yet has no objects.
	return schema.GroupKind{Kind: definition}, isCount
}

// coreEvaluators keep no state, and list no objects here.
var coreEvaluators = sync.OnceValue(func() quota.Registry {
	all, err := evaluators.NewEvaluators(nil, nil, func(resource schema.GroupVersionResource) bool { return resource.GroupResource() != resourceClaims })
	utilruntime.Must(err)
	return generic.NewRegistry(all)
})

func (s *Server) evaluatorFor(resource schema.GroupResource) quota.Evaluator {
	if resource == resourceClaims {
		return s.claimEvaluator()
	}
	if evaluator := coreEvaluators().Get(resource); evaluator != nil {
		return evaluator
	}
	return generic.NewObjectCountEvaluator(resource, nil, "")
}

// usage is what an object, which may be nil, holds of this quota.
func (tracked *trackedQuota) usage(s *Server, e *entry) corev1.ResourceList {
	if e == nil {
		return nil
	}
	k := s.kind(e.gvk)
	if k == nil {
		return nil
	}
	evaluator := s.evaluatorFor(k.Resource.GroupResource())
	if matches, err := evaluator.Matches(tracked.quota, e.typed()); err != nil || !matches {
		return nil
	}
	// Only an object that does not fit its type has no usage, and no cluster holds one.
	usage, _ := evaluator.Usage(e.typed())
	return quota.Mask(usage, quota.ResourceNames(tracked.quota.Spec.Hard))
}

// record moves the use from an object's old state to its next. Either may be nil.
func (t *quotaTracker) record(s *Server, old, next *entry) {
	for _, tracked := range t.quotas {
		status := &tracked.quota.Status
		status.Used = quota.Add(quota.SubtractWithNonNegativeResult(status.Used, tracked.usage(s, old)), tracked.usage(s, next))
		tracked.peak, tracked.stagePeak = quota.Max(tracked.peak, status.Used), quota.Max(tracked.stagePeak, status.Used)
	}
	if changed := cmp.Or(next, old); changed.gvk.GroupKind() == snapshot.ResourceQuota {
		t.retrack(s, changed.key.name, next)
	}
}

// retrack follows a change to a quota itself.
func (t *quotaTracker) retrack(s *Server, name string, next *entry) {
	var previous *trackedQuota
	if i := slices.IndexFunc(t.quotas, func(tracked *trackedQuota) bool { return tracked.quota.Name == name }); i >= 0 {
		previous = t.quotas[i]
		t.quotas = slices.Delete(t.quotas, i, i+1)
	}
	if next == nil {
		return
	}
	q, ok := next.typed().(*corev1.ResourceQuota)
	if !ok {
		return
	}
	if previous == nil {
		t.quotas = append(t.quotas, s.trackQuota(q, nil))
		return
	}
	tracked := s.trackQuota(q, previous.quota.Status.Used)
	maps.Copy(tracked.before, previous.before)
	tracked.peak, tracked.estimated = quota.Max(tracked.peak, previous.peak), tracked.estimated.Union(previous.estimated)
	t.quotas = append(t.quotas, tracked)
}

// Quota follows every key of a namespace's quotas, from the fork to now.
func (s *Server) Quota(namespace string) (uses []cause.QuotaUse) {
	for _, tracked := range s.quotasOf(namespace).quotas {
		for _, name := range slices.Sorted(maps.Keys(tracked.quota.Status.Used)) {
			uses = append(uses, cause.QuotaUse{
				Quota: tracked.quota.Name, Resource: name, Hard: tracked.quota.Spec.Hard[name].DeepCopy(),
				Before: tracked.before[name].DeepCopy(), Peak: tracked.peak[name].DeepCopy(), After: tracked.quota.Status.Used[name].DeepCopy(),
			})
		}
	}
	return uses
}
