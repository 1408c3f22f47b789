package wording

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
)

// Quantity prints an amount of a resource, or under a quota's key, as people write it: 1500m, 20000 and 16Gi.
// Kubernetes can read the result.
func Quantity(name corev1.ResourceName, amount resource.Quantity) string {
	whole := amount.Value()
	if amount.CmpInt64(whole) != 0 {
		return resource.NewDecimalQuantity(*amount.AsDec(), resource.DecimalSI).String()
	}
	if whole < 1e6 && !InBytes(name) {
		return strconv.FormatInt(whole, 10)
	}
	binary, metric := resource.NewQuantity(whole, resource.BinarySI).String(), resource.NewQuantity(whole, resource.DecimalSI).String()
	if len(metric) < len(binary) {
		return metric
	}
	return binary
}

// decimal prints an amount without a suffix: a ratio, or an amount whose suffix is being explained.
func decimal(amount resource.Quantity) string {
	return strconv.FormatFloat(amount.AsFloat64Slow(), 'f', -1, 64)
}

// InBytes is true of memory and storage, as resources and as keys of a quota.
func InBytes(name corev1.ResourceName) bool {
	text := string(name)
	return name == cause.ReleaseSize || strings.HasSuffix(text, "memory") && !strings.Contains(text, "/") || strings.HasSuffix(text, "storage") || strings.Contains(text, corev1.ResourceHugePagesPrefix)
}
