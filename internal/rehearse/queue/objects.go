package queue

import (
	"cmp"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// quotaObject is a ClusterQueue or a Cohort, with the fields of both v1beta1 and v1beta2.
type quotaObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Groups            []resourceGroup       `json:"resourceGroups"`
		Cohort            string                `json:"cohort"`
		CohortName        string                `json:"cohortName"`
		ParentName        string                `json:"parentName"`
		NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
		Strategy          string                `json:"queueingStrategy"`
		StopPolicy        string                `json:"stopPolicy"`
		Checks            []string              `json:"admissionChecks"`
		ChecksStrategy    struct {
			Checks []admissionCheck `json:"admissionChecks"`
		} `json:"admissionChecksStrategy"`
		Fungibility fungibility `json:"flavorFungibility"`
		Preemption  preemption  `json:"preemption"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Reserved   []flavorQuotas     `json:"flavorsReservation"`
		Pending    int                `json:"pendingWorkloads"`
		Reserving  int                `json:"reservingWorkloads"`
		// FairSharing is there only if Kueue's configuration turns it on.
		FairSharing *struct{} `json:"fairSharing"`
	} `json:"status"`
}

func (q *quotaObject) ref() cause.Ref { return cause.Ref{Kind: snapshot.ClusterQueue, Name: q.Name} }

func (q *quotaObject) parentName() string {
	return cmp.Or(q.Spec.CohortName, q.Spec.Cohort, q.Spec.ParentName)
}

type admissionCheck struct {
	Name      string   `json:"name"`
	OnFlavors []string `json:"onFlavors"`
}

type fungibility struct {
	WhenCanBorrow  string `json:"whenCanBorrow"`
	WhenCanPreempt string `json:"whenCanPreempt"`
	Preference     string `json:"preference"`
}

type preemption struct {
	WithinQueue policy `json:"withinClusterQueue"`
	Reclaim     policy `json:"reclaimWithinCohort"`
	Borrow      struct {
		Policy    policy `json:"policy"`
		Threshold *int64 `json:"maxPriorityThreshold"`
	} `json:"borrowWithinCohort"`
}

// policy says whom a workload may preempt.
type policy string

func (p policy) isSet() bool { return p != "" && p != "Never" }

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

type localQueue struct {
	Spec struct {
		ClusterQueue string `json:"clusterQueue"`
		StopPolicy   string `json:"stopPolicy"`
	} `json:"spec"`
}

func isStopped(policy string) bool { return policy != "" && policy != "None" }

// flavorResource is what Kueue counts.
type flavorResource struct {
	flavor string
	name   corev1.ResourceName
}

// amounts are whole numbers, with CPU in thousandths. Floats do not overflow on a quota that stands for no limit.
type amounts map[flavorResource]float64

func (a amounts) add(other amounts, times float64) {
	for of, amount := range other {
		a[of] += amount * times
	}
}

func amountOf(name corev1.ResourceName, quantity resource.Quantity) float64 {
	if name == corev1.ResourceCPU {
		return math.Round(quantity.AsApproximateFloat64() * 1000)
	}
	return math.Ceil(quantity.AsApproximateFloat64())
}

func amountsOf(requests corev1.ResourceList, covered []corev1.ResourceName) map[corev1.ResourceName]float64 {
	each := map[corev1.ResourceName]float64{}
	for _, name := range covered {
		if quantity, asks := requests[name]; asks {
			each[name] = amountOf(name, quantity)
		}
	}
	return each
}

func quantityOf(name corev1.ResourceName, amount float64) resource.Quantity {
	whole := int64(min(max(amount, 0), 1<<62))
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(whole, resource.DecimalSI)
	}
	return *resource.NewQuantity(whole, resource.DecimalSI)
}
