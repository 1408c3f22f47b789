package queue

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// clusterQueue has the fields of both v1beta1 and v1beta2.
type clusterQueue struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Groups            []resourceGroup       `json:"resourceGroups"`
		Cohort            string                `json:"cohort"`
		CohortName        string                `json:"cohortName"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
		Strategy          string                `json:"queueingStrategy"`
		StopPolicy        string                `json:"stopPolicy"`
		Checks            []any                 `json:"admissionChecks"`
		ChecksStrategy    struct {
			Checks []any `json:"admissionChecks"`
		} `json:"admissionChecksStrategy"`
		Fungibility struct {
			WhenCanBorrow  string `json:"whenCanBorrow"`
			WhenCanPreempt string `json:"whenCanPreempt"`
		} `json:"flavorFungibility"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Reserved   []flavorQuotas     `json:"flavorsReservation"`
		Pending    int                `json:"pendingWorkloads"`
	} `json:"status"`
}

// resolvedQueue is a ClusterQueue with all that it draws on.
type resolvedQueue struct {
	*clusterQueue
	flavors map[string]Flavor
	// peers are the other queues of its cohort.
	peers []*clusterQueue
}

type resourceGroup struct {
	Covered []corev1.ResourceName `json:"coveredResources"`
	Flavors []flavorQuotas        `json:"flavors"`
}

type flavorQuotas struct {
	Name      string  `json:"name"`
	Resources []quota `json:"resources"`
}

// quota is an entry of the spec, or with Total one of the status.
type quota struct {
	Name      corev1.ResourceName `json:"name"`
	Nominal   resource.Quantity   `json:"nominalQuota"`
	Borrowing *resource.Quantity  `json:"borrowingLimit"`
	Lending   *resource.Quantity  `json:"lendingLimit"`
	Total     resource.Quantity   `json:"total"`
}

// flavorResource is what Kueue counts.
type flavorResource struct {
	flavor string
	name   corev1.ResourceName
}

// amounts are whole numbers, with CPU in thousandths. Floats do not overflow on a quota that stands for no limit.
type amounts map[flavorResource]float64

func amountOf(name corev1.ResourceName, quantity resource.Quantity) float64 {
	if name == corev1.ResourceCPU {
		return math.Round(quantity.AsApproximateFloat64() * 1000)
	}
	return math.Ceil(quantity.AsApproximateFloat64())
}

func quantityOf(name corev1.ResourceName, amount float64) resource.Quantity {
	whole := int64(min(max(amount, 0), 1<<62))
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(whole, resource.DecimalSI)
	}
	return *resource.NewQuantity(whole, resource.DecimalSI)
}

func (q *clusterQueue) ref() cause.Ref { return cause.Ref{Kind: snapshot.ClusterQueue, Name: q.Name} }

func (q *clusterQueue) cohort() string { return cmp.Or(q.Spec.CohortName, q.Spec.Cohort) }

func (q *clusterQueue) isActive() bool {
	return !isStopped(q.Spec.StopPolicy) && !meta.IsStatusConditionFalse(q.Status.Conditions, "Active")
}

func (q *clusterQueue) quotas() (all []flavorQuotas) {
	for _, group := range q.Spec.Groups {
		all = append(all, group.Flavors...)
	}
	return all
}

func find(flavors []flavorQuotas, of flavorResource) quota {
	for _, flavor := range flavors {
		if i := slices.IndexFunc(flavor.Resources, func(q quota) bool { return q.Name == of.name }); i >= 0 && flavor.Name == of.flavor {
			return flavor.Resources[i]
		}
	}
	return quota{}
}

// usage is how much of a flavor's resource a queue has reserved.
type usage func(*clusterQueue, flavorResource) float64

func idle(*clusterQueue, flavorResource) float64 { return 0 }

func (k *Kueue) used(q *clusterQueue, of flavorResource) float64 {
	return amountOf(of.name, find(q.Status.Reserved, of).Total) + k.reserved[q.Name][of]
}

// room is what a queue has left of its own, and what it may borrow of the quota that its peers lend and do not use.
func (q *resolvedQueue) room(of flavorResource, used usage) float64 {
	spare := func(q *clusterQueue) float64 { return amountOf(of.name, find(q.quotas(), of).Nominal) - used(q, of) }
	lent := 0.0
	for _, peer := range q.peers {
		offered := spare(peer)
		if limit := find(peer.quotas(), of).Lending; limit != nil {
			offered = min(offered, amountOf(of.name, *limit))
		}
		lent += offered
	}
	if limit := find(q.quotas(), of).Borrowing; limit != nil {
		lent = min(lent, amountOf(of.name, *limit))
	}
	return spare(q.clusterQueue) + lent
}
