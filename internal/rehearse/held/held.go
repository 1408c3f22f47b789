// Package held is what an accepted release will take of a cluster, as integers. CPU is counted in thousandths, and all else in whole units.
package held

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Hold is the most that a release has at any moment of its operation. That includes what it has already, so take
// off what a snapshot shows of it before counting it.
type Hold struct {
	Namespace, Release string
	// Quota is its final use of the namespace's ResourceQuotas, with any hook that comes last. PassingQuota is how much more it needs on the way.
	Quota, PassingQuota Quota
	// Pods are those that it has yet to place. Kept is the sum of those that it leaves where they are,
	// and Surge what the ones that it replaces still have at its peak.
	Pods        []Pods
	Kept, Surge Amounts
	// Owners tell its pods, and its objects that lack Helm's annotations, from those of other releases.
	Owners []Owner
	// Waited says that its operation has come from the line.
	Waited bool
}

// Pods are like pods on one node.
type Pods struct {
	// Node is where the rehearsal put them. Placement says, in the scheduler's own notation, where else they could go.
	Node, Placement string
	Priority        int32
	Count           int
	Each            Amounts
	// Early says that they are those of a Job, or of a hook before the release's objects. They may have ended long before the operation does.
	Early bool
	// Namespace and Waited are set by Hold.Remaining.
	Namespace string
	Waited    bool
}

// Totals are the sums of many holds, with nothing taken off. So they are an upper bound.
type Totals struct {
	// Quota is that of one namespace.
	Quota Quota
	Nodes map[string]Amounts
	// Waited says that some of the pods are of an operation that has come from the line.
	Waited bool
}

// Empty is true if nothing is held.
func (t Totals) Empty() bool { return len(t.Quota)+len(t.Nodes) == 0 }

// Amounts are of a node's resources. Beside those of Kubernetes, they count shared GPUs, devices and host ports.
type Amounts map[corev1.ResourceName]int64

// Quota holds amounts of ResourceQuotas.
type Quota map[QuotaKey]int64

// QuotaKey is one key of one ResourceQuota.
type QuotaKey struct {
	Quota    string
	Resource corev1.ResourceName
}

// Add adds a multiple of other amounts.
func Add[M ~map[K]int64, K comparable](to, other M, times int64) {
	for key, amount := range other {
		to[key] += amount * times
	}
}

// Beyond is by how much some amounts exceed others. It has no entry where they do not.
func Beyond[M ~map[K]int64, K comparable](amounts, others M) M {
	beyond := M{}
	for key, amount := range amounts {
		if amount > others[key] {
			beyond[key] = amount - others[key]
		}
	}
	return beyond
}

// Raise makes each amount at least the other's.
func (a Amounts) Raise(other Amounts) {
	for name, amount := range other {
		a[name] = max(a[name], amount)
	}
}

// Take removes from a as much of some amounts as it has, and returns that.
func (a Amounts) Take(wanted Amounts) Amounts {
	taken := Amounts{}
	for name, amount := range wanted {
		if amount = min(amount, a[name]); amount > 0 {
			if a[name], taken[name] = a[name]-amount, amount; a[name] == 0 {
				delete(a, name)
			}
		}
	}
	return taken
}

func isCPU(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || strings.HasSuffix(string(name), ".cpu")
}

// Integer is a quantity in the unit of its resource or its quota key.
func Integer(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if isCPU(name) {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

// Quantity is the inverse of Integer.
func Quantity(name corev1.ResourceName, amount int64) resource.Quantity {
	if isCPU(name) {
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return *resource.NewQuantity(amount, resource.DecimalSI)
}
