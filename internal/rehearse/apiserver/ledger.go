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

var quotaKind = schema.GroupKind{Kind: "ResourceQuota"}

// ledger follows the use of one namespace's quotas, as the quota controller does.
type ledger struct{ accounts []*account }

type account struct {
	// quota is a private copy, whose status holds the current use.
	quota        *corev1.ResourceQuota
	before, peak corev1.ResourceList
	// guessed are the keys whose starting use is only what the snapshot happens to show.
	guessed sets.Set[corev1.ResourceName]
}

func (s *Server) ledger(namespace string) *ledger {
	book := s.ledgers[namespace]
	if book == nil {
		book = &ledger{}
		if namespace != "" {
			for _, q := range List[corev1.ResourceQuota](s, namespace) {
				book.accounts = append(book.accounts, s.openAccount(q, q.Status.Used))
			}
		}
		s.ledgers[namespace] = book
	}
	return book
}

// restarted is a copy that follows the quotas from their present use. It shares the lists, which are replaced and never changed.
func (l *ledger) restarted() *ledger {
	copied := &ledger{}
	for _, a := range l.accounts {
		copied.accounts = append(copied.accounts, &account{quota: new(*a.quota), before: a.quota.Status.Used, peak: a.quota.Status.Used, guessed: a.guessed})
	}
	return copied
}

func (a *account) ref() cause.Ref { return key{a.quota.Namespace, a.quota.Name}.ref(quotaKind) }

// openAccount trusts the use that is recorded, and adds up the rest from the objects.
func (s *Server) openAccount(q *corev1.ResourceQuota, recorded corev1.ResourceList) *account {
	a := &account{quota: q.DeepCopy(), guessed: sets.New[corev1.ResourceName]()}
	a.quota.Status.Hard = a.quota.Spec.Hard
	used := corev1.ResourceList{}
	for name := range q.Spec.Hard {
		amount, ok := recorded[name]
		if ok && amount.Sign() >= 0 {
			used[name] = amount
			continue
		}
		kind, tracked := s.kindCharged(name)
		if !tracked {
			continue
		}
		for _, e := range s.findAll(kind, q.Namespace) {
			amount.Add(a.usage(s, e)[name])
		}
		used[name] = amount
		if !s.Knows(kind, q.Namespace) {
			a.guessed.Insert(name)
		}
	}
	a.quota.Status.Used, a.before, a.peak = used, used.DeepCopy(), used.DeepCopy()
	return a
}

// kindCharged finds the kind whose objects count against a quota key.
func (s *Server) kindCharged(name corev1.ResourceName) (schema.GroupKind, bool) {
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
func (a *account) usage(s *Server, e *entry) corev1.ResourceList {
	if e == nil {
		return nil
	}
	k := s.kind(e.gvk)
	if k == nil {
		return nil
	}
	evaluator := s.chargerFor(k.Resource.GroupResource())
	if matches, err := evaluator.Matches(a.quota, e.typed()); err != nil || !matches {
		return nil
	}
	// Only an object that does not fit its type has no usage, and no cluster holds one.
	usage, _ := evaluator.Usage(e.typed())
	return quota.Mask(usage, quota.ResourceNames(a.quota.Spec.Hard))
}

// record moves the use from an object's old state to its next. Either may be nil.
func (l *ledger) record(s *Server, old, next *entry) {
	for _, a := range l.accounts {
		status := &a.quota.Status
		status.Used = quota.Add(quota.SubtractWithNonNegativeResult(status.Used, a.usage(s, old)), a.usage(s, next))
		a.peak = quota.Max(a.peak, status.Used)
	}
	if changed := cmp.Or(next, old); changed.gvk.GroupKind() == quotaKind {
		l.reopen(s, changed.key.name, next)
	}
}

// reopen follows a change to a quota itself.
func (l *ledger) reopen(s *Server, name string, next *entry) {
	var previous *account
	if i := slices.IndexFunc(l.accounts, func(a *account) bool { return a.quota.Name == name }); i >= 0 {
		previous = l.accounts[i]
		l.accounts = slices.Delete(l.accounts, i, i+1)
	}
	if next == nil {
		return
	}
	q, ok := next.typed().(*corev1.ResourceQuota)
	if !ok {
		return
	}
	if previous == nil {
		l.accounts = append(l.accounts, s.openAccount(q, nil))
		return
	}
	a := s.openAccount(q, previous.quota.Status.Used)
	maps.Copy(a.before, previous.before)
	a.peak, a.guessed = quota.Max(a.peak, previous.peak), a.guessed.Union(previous.guessed)
	l.accounts = append(l.accounts, a)
}

// Quota follows every key of a namespace's quotas, from the fork to now.
func (s *Server) Quota(namespace string) (uses []cause.QuotaUse) {
	for _, a := range s.ledger(namespace).accounts {
		for _, name := range slices.Sorted(maps.Keys(a.quota.Status.Used)) {
			uses = append(uses, cause.QuotaUse{
				Quota: a.quota.Name, Resource: name, Hard: a.quota.Spec.Hard[name].DeepCopy(),
				Before: a.before[name].DeepCopy(), Peak: a.peak[name].DeepCopy(), After: a.quota.Status.Used[name].DeepCopy(),
			})
		}
	}
	return uses
}
