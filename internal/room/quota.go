package room

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/gpu"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
)

// Quotas are ResourceQuotas by namespace, with their status. A namespace that is left out has none.
type Quotas map[string][]*corev1.ResourceQuota

// ledger has an account for each key of a quota that a request wants.
type ledger struct {
	*stock
	quotas Quotas
	// flying are the pods of operations in flight, by namespace.
	flying map[string][]held.Pods
	// used is the use with that of operations in flight, for a namespace whose objects the snapshot shows.
	used     map[accountKey]int64
	accounts map[accountKey]*account
	// yields are by a scarce account and another.
	yields map[[2]*account]yield
}

type accountKey struct {
	namespace string
	held.QuotaKey
}

type account struct {
	hard, free int64
	scoped     bool
	// claimed is what the first requests would use at once, and kept what later ones must leave.
	claimed, kept int64
}

// charge is a request's Key on its account.
type charge struct {
	Key
	*account
}

func newLedger(s *stock, c Cluster) *ledger {
	l := &ledger{stock: s, quotas: Quotas{}, flying: map[string][]held.Pods{}, used: map[accountKey]int64{}, accounts: map[accountKey]*account{}, yields: map[[2]*account]yield{}}
	if maps.Copy(l.quotas, c.Quotas); c.Namespace == "" {
		return l
	}
	api := apiserver.New(c.Snapshot)
	l.quotas[c.Namespace] = apiserver.List[corev1.ResourceQuota](api, c.Namespace)
	for _, use := range api.Quota(c.Namespace) {
		l.used[accountKey{c.Namespace, held.QuotaKey{Quota: use.Quota, Resource: use.Resource}}] = held.Integer(use.Resource, use.After)
	}
	return l
}

// charges leaves out the keys that no quota bounds any longer.
func (l *ledger) charges(w *Want) (charges []charge) {
	for _, key := range w.Quota {
		id := accountKey{w.Namespace, held.QuotaKey{Quota: key.Quota, Resource: key.Resource}}
		if _, known := l.accounts[id]; !known {
			l.accounts[id] = l.open(id)
		}
		if l.accounts[id] != nil {
			charges = append(charges, charge{key, l.accounts[id]})
		}
	}
	return charges
}

func (l *ledger) open(id accountKey) *account {
	i := slices.IndexFunc(l.quotas[id.namespace], func(q *corev1.ResourceQuota) bool { return q.Name == id.Quota })
	if i < 0 {
		return nil
	}
	quota := l.quotas[id.namespace][i]
	hard, bounded := quota.Spec.Hard[id.Resource]
	if !bounded {
		return nil
	}
	a := &account{hard: held.Integer(id.Resource, hard), scoped: len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil}
	stated, counted := quota.Status.Used[id.Resource]
	used := max(held.Integer(id.Resource, stated), l.used[id])
	// The status lacks a key that is new, the pods in flight that are yet to be made, and what HAMi counts.
	if byHAMi := (gpu.Share{Memory: 1, Cores: 1}).Under(id.Resource) > 0; byHAMi || !a.scoped && (!counted || len(l.flying[id.namespace]) > 0) {
		used = max(used, l.podsUse(id.namespace, id.Resource))
	}
	a.free = a.hard - used
	return a
}

func (l *ledger) podsUse(namespace string, key corev1.ResourceName) int64 {
	used := scheduler.CardsOf(l.flying[namespace]).Under(key)
	for _, pods := range l.flying[namespace] {
		used += int64(pods.Count) * pods.Each[requestOf(key)]
	}
	for _, pod := range l.podsOf(namespace) {
		used += l.usage(pod, key)
	}
	return used
}

// requestOf is the resource whose requests a key counts, if it counts any.
func requestOf(key corev1.ResourceName) corev1.ResourceName {
	return corev1.ResourceName(strings.TrimPrefix(string(key), corev1.DefaultResourceRequestsPrefix))
}

// usage is what a pod on a node uses of a key.
func (l *ledger) usage(pod bound, key corev1.ResourceName) int64 {
	if shared := l.cards.heldBy(pod.GetPod()).Under(key); shared > 0 {
		return shared
	}
	if name, isLimit := strings.CutPrefix(string(key), "limits."); isLimit {
		limits := resourcehelper.PodLimits(pod.GetPod(), resourcehelper.PodResourcesOptions{})
		return held.Integer(key, limits[corev1.ResourceName(name)])
	}
	if class, isDevice := strings.CutSuffix(string(key), corev1.ResourceClaimsPerClass); isDevice {
		return l.devices.ofClass(pod.GetPod(), class)
	}
	return scheduler.Requested(pod, requestOf(key))
}

// needs is what the line keeps of the key for the request.
func (c charge) needs(tight bool) int64 {
	if tight {
		return max(c.Least, min(c.Most, c.hard-c.Has))
	}
	return c.Least
}

func (c charge) lack(amount int64, of cause.Holder) cause.Lack {
	return cause.Lack{Resource: c.Resource, Amount: held.Quantity(c.Resource, amount), Of: of}
}

// behind is true if the request would take some of what is kept for earlier ones.
func (c charge) behind() bool { return c.Takes > 0 && c.kept > 0 && c.Takes > c.free-c.kept }

// keep adds a request's needs to those of the first ones, if the quota holds them all at once. If not, it comes after one of them has ended.
func (l *ledger) keep(e *entry) {
	together := !slices.ContainsFunc(e.charges, func(c charge) bool { return c.claimed+c.needs(e.Tight) > c.hard })
	for _, c := range e.charges {
		wanted := c.needs(e.Tight)
		if together && wanted > 0 {
			c.claimed += wanted
			wanted = c.claimed
		}
		c.kept = max(c.kept, wanted-l.comesBack(e, c))
	}
}

// comesBack is the least of a key that the holders of the accelerators that a request lacks will give back with those.
func (l *ledger) comesBack(e *entry, c charge) (back int64) {
	isAccelerator := func(c charge) bool { return commonness(c.Resource) < commonness(corev1.ResourceCPU) }
	for _, scarce := range e.charges {
		if lacking := scarce.needs(e.Tight) - scarce.free; lacking > 0 && isAccelerator(scarce) && !isAccelerator(c) && !scarce.scoped && !c.scoped {
			y := l.yield(e.Namespace, scarce, c)
			// Of the use that no pod on a node explains, nothing is known.
			unexplained := max(0, scarce.hard-scarce.free-int64(y.scarce))
			back = max(back, y.least(max(0, lacking-unexplained)))
		}
	}
	return back
}

func (l *ledger) yield(namespace string, scarce, other charge) yield {
	key := [2]*account{scarce.account, other.account}
	y, known := l.yields[key]
	if known {
		return y
	}
	for _, pod := range l.podsOf(namespace) {
		if amount := l.usage(pod, scarce.Resource); amount > 0 && !l.ended[pod.GetPod()] {
			y.add(amount, l.usage(pod, other.Resource))
		}
	}
	l.yields[key] = y
	return y
}
