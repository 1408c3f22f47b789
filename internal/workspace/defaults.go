package workspace

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
)

// smallDefaults are for a container that sets no resources. Of any other resource, such as a GPU, it gets none.
var smallDefaults = map[corev1.ResourceName]struct{ request, limit resource.Quantity }{
	corev1.ResourceCPU:              {resource.MustParse("100m"), resource.MustParse("500m")},
	corev1.ResourceMemory:           {resource.MustParse("128Mi"), resource.MustParse("512Mi")},
	corev1.ResourceEphemeralStorage: {resource.MustParse("64Mi"), resource.MustParse("1Gi")},
}

// addDefaults fills in the defaults that the admin left out. Kubernetes would take the maximum for the limit and
// the limit for the request, and a quota on CPU or memory would refuse every container that does not name it.
func (p Policy) addDefaults(container *corev1.LimitRangeItem, pod corev1.LimitRangeItem) {
	names := sets.New(corev1.ResourceCPU, corev1.ResourceMemory).Union(sets.KeySet(container.Max)).Union(sets.KeySet(container.Default)).Union(sets.KeySet(pod.Max))
	for name := range names {
		if _, canBurst := smallDefaults[name]; canBurst {
			p.addDefault(name, container, pod)
		} else if !has(container.Default, name) {
			// A maximum refuses a container that names no limit, and the request must equal that.
			container.Default[name] = largest(name, container.Min, container.DefaultRequest)
		}
	}
}

func (p Policy) addDefault(name corev1.ResourceName, container *corev1.LimitRangeItem, pod corev1.LimitRangeItem) {
	small, ratio := smallDefaults[name], smallest(name, *resource.NewQuantity(math.MaxInt32, resource.DecimalSI), container.MaxLimitRequestRatio, pod.MaxLimitRequestRatio)
	hasRatio := has(container.MaxLimitRequestRatio, name) || has(pod.MaxLimitRequestRatio, name)
	// Where a limit costs nothing, the maximum serves best: a small one would refuse containers that only request more.
	limitCounts := p.Quota["limits."+string(name)] != "" || has(pod.Max, name) || hasRatio
	limited := limitCounts || has(container.Max, name) || has(container.Default, name)

	if !has(container.DefaultRequest, name) && (limited || p.Quota["requests."+string(name)] != "") {
		request := smallest(name, small.request, container.Max, container.Default, pod.Max)
		if has(container.Min, name) || has(pod.Min, name) {
			request = smallest(name, largest(name, container.Min, pod.Min), container.Max, container.Default)
		}
		if least := scaled(container.Default[name], 1/ratio.AsApproximateFloat64(), math.Ceil); hasRatio && least.Cmp(request) > 0 {
			request = least
		}
		container.DefaultRequest[name] = request
	}
	if limitCounts && !has(container.Default, name) {
		request, limit := container.DefaultRequest[name], smallest(name, small.limit, container.Max, pod.Max)
		if most := scaled(request, ratio.AsApproximateFloat64(), math.Floor); hasRatio && most.Cmp(limit) < 0 {
			limit = most
		}
		container.Default[name] = largest(name, corev1.ResourceList{name: limit}, container.DefaultRequest)
	}
}

func has(list corev1.ResourceList, name corev1.ResourceName) bool {
	_, found := list[name]
	return found
}

// scaled rounds bytes to whole ones, and CPUs to thousandths.
func scaled(amount resource.Quantity, factor float64, round func(float64) float64) resource.Quantity {
	if amount.CmpInt64(1e6) >= 0 {
		return *resource.NewQuantity(int64(round(float64(amount.Value())*factor)), amount.Format)
	}
	return *resource.NewMilliQuantity(int64(round(float64(amount.MilliValue())*factor)), amount.Format)
}

func smallest(name corev1.ResourceName, least resource.Quantity, lists ...corev1.ResourceList) resource.Quantity {
	for _, list := range lists {
		if amount, found := list[name]; found && amount.Cmp(least) < 0 {
			least = amount
		}
	}
	return least
}

func largest(name corev1.ResourceName, lists ...corev1.ResourceList) (most resource.Quantity) {
	for _, list := range lists {
		if amount := list[name]; amount.Cmp(most) > 0 {
			most = amount
		}
	}
	return most
}
