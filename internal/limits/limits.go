// Package limits finds LimitRanges that Kubernetes accepts in silence and that then refuse pods.
package limits

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/wording"
)

// Contradiction is a pair of numbers that cannot both be met.
type Contradiction struct {
	// Message names both numbers and what follows from them.
	Message string
	// Field is the path in the LimitRange of the first number: spec.limits[0].default[cpu].
	Field string
}

// Contradictions compares a LimitRange, defaulted or not, with itself and with the quotas of its
// namespace. Scoped quotas are left out, since they bind only some pods.
func Contradictions(limitRange *corev1.LimitRange, quotas ...*corev1.ResourceQuota) []Contradiction {
	var found []Contradiction
	for i, item := range limitRange.Spec.Limits {
		if item.Type != corev1.LimitTypeContainer {
			continue
		}
		for _, name := range resourcesOf(item) {
			c := containerOf(item, i, name)
			for _, other := range limitRange.Spec.Limits {
				found = append(found, c.against(other)...)
			}
			for _, quota := range quotas {
				found = append(found, c.againstQuota(quota)...)
			}
		}
	}
	return found
}

// number is one amount of a LimitRange, or none.
type number struct {
	amount *resource.Quantity
	// what names the amount, text prints it, and field is its path.
	what, text, field string
}

func (n number) above(bound resource.Quantity) bool {
	return n.amount != nil && n.amount.Cmp(bound) > 0
}

func (n number) contradicts(format string, args ...any) Contradiction {
	return Contradiction{
		Message: fmt.Sprintf("%s of %s %s", n.what, n.text, fmt.Sprintf(format, args...)),
		Field:   n.field,
	}
}

// container is what one item of a LimitRange says about one resource.
type container struct {
	resource                 corev1.ResourceName
	min, max, limit, request number
}

// containerOf fills in what the API server would: the default limit from the maximum,
// and the default request from the default limit or else the minimum.
func containerOf(item corev1.LimitRangeItem, index int, name corev1.ResourceName) container {
	read := func(list corev1.ResourceList, key, what string, fallbacks ...number) number {
		amount, given := list[name]
		for _, fallback := range fallbacks {
			// An amount that equals its fallback was most likely filled in from it, and is not a second cause.
			if fallback.amount != nil && (!given || fallback.amount.Equal(amount)) {
				return fallback
			}
		}
		if given {
			return number{&amount, fmt.Sprintf("the container's "+what, name), wording.Quantity(name, amount), fmt.Sprintf("spec.limits[%d].%s[%s]", index, key, name)}
		}
		return number{}
	}
	c := container{resource: name, min: read(item.Min, "min", "minimum %s"), max: read(item.Max, "max", "maximum %s")}
	c.limit = read(item.Default, "default", "default %s limit", c.max)
	c.request = read(item.DefaultRequest, "defaultRequest", "default %s request", c.limit, c.min)
	return c
}

func (c container) against(item corev1.LimitRangeItem) []Contradiction {
	switch item.Type {
	case corev1.LimitTypePod:
		return append(c.againstPodMax(item), c.againstRatio(item, "pod")...)
	case corev1.LimitTypeContainer:
		return c.againstRatio(item, "container")
	}
	return nil
}

func (c container) againstPodMax(pod corev1.LimitRangeItem) []Contradiction {
	bound, ok := pod.Max[c.resource]
	if !ok {
		return nil
	}
	var found []Contradiction
	if c.max.above(bound) && c.max != c.limit {
		found = append(found, c.max.contradicts("is above the pod's maximum of %s, so no container can reach it", wording.Quantity(c.resource, bound)))
	}
	if n, ok := firstAbove(bound, c.limit, c.request); ok {
		found = append(found, n.contradicts("is above the pod's maximum of %s, so a pod that relies on the defaults is refused", wording.Quantity(c.resource, bound)))
	}
	return found
}

func (c container) againstRatio(item corev1.LimitRangeItem, whose string) []Contradiction {
	allowed, ok := item.MaxLimitRequestRatio[c.resource]
	if !ok || c.limit.amount == nil || c.request.amount.IsZero() {
		return nil
	}
	// LimitRanger compares in thousandths.
	ratio := c.limit.amount.AsApproximateFloat64() / c.request.amount.AsApproximateFloat64()
	if ratio*1000 <= float64(allowed.MilliValue())+1e-6 {
		return nil
	}
	return []Contradiction{c.limit.contradicts(
		"is %.3g times the default request of %s, above the %s's maximum ratio of %g, so a pod that relies on the defaults is refused",
		ratio, c.request.text, whose, allowed.AsApproximateFloat64())}
}

func (c container) againstQuota(quota *corev1.ResourceQuota) []Contradiction {
	if len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil {
		return nil
	}
	var found []Contradiction
	charge := func(key corev1.ResourceName, n number) {
		if hard, ok := quota.Spec.Hard[key]; ok && n.above(hard) {
			found = append(found, n.contradicts("is above the quota of %s for %s, so a pod that relies on the defaults is refused", wording.Quantity(key, hard), key))
		}
	}
	charge("limits."+c.resource, c.limit)
	charge("requests."+c.resource, c.request)
	charge(c.resource, c.request)
	return found
}

func firstAbove(bound resource.Quantity, numbers ...number) (number, bool) {
	for _, n := range numbers {
		if n.above(bound) {
			return n, true
		}
	}
	return number{}, false
}

func resourcesOf(item corev1.LimitRangeItem) []corev1.ResourceName {
	all := corev1.ResourceList{}
	for _, list := range []corev1.ResourceList{item.Min, item.Max, item.Default, item.DefaultRequest} {
		maps.Copy(all, list)
	}
	return slices.Sorted(maps.Keys(all))
}
