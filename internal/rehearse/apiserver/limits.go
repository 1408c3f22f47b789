package apiserver

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"

	"github.com/berth-sh/berth/internal/limits"
	"github.com/berth-sh/berth/internal/report"
)

// bound is one number of a LimitRange. LimitRanger's errors name neither the range nor
// the container, so after a refusal it is asked again, about one bound and one container at a time.
type bound struct {
	limitRange string
	code       report.Code
	resource   corev1.ResourceName
	amount     resource.Quantity
	alone      corev1.LimitRangeItem
}

func boundsOf(limitRange *corev1.LimitRange) []bound {
	var bounds []bound
	for _, item := range limitRange.Spec.Limits {
		each := func(code report.Code, list corev1.ResourceList, place func(corev1.ResourceList) corev1.LimitRangeItem) {
			for _, name := range slices.Sorted(maps.Keys(list)) {
				alone := place(corev1.ResourceList{name: list[name]})
				alone.Type = item.Type
				bounds = append(bounds, bound{limitRange.Name, code, name, list[name], alone})
			}
		}
		each("limits/below-minimum", item.Min, func(l corev1.ResourceList) corev1.LimitRangeItem { return corev1.LimitRangeItem{Min: l} })
		each("limits/above-maximum", item.Max, func(l corev1.ResourceList) corev1.LimitRangeItem { return corev1.LimitRangeItem{Max: l} })
		each("limits/ratio", item.MaxLimitRequestRatio, func(l corev1.ResourceList) corev1.LimitRangeItem {
			return corev1.LimitRangeItem{MaxLimitRequestRatio: l}
		})
	}
	return bounds
}

func (b bound) refuses(object runtime.Object) error {
	return validateLimits(&corev1.LimitRange{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{b.alone}}}, object)
}

func validateLimits(limitRange *corev1.LimitRange, object runtime.Object) error {
	if pod, ok := object.(*core.Pod); ok {
		return limitranger.PodValidateLimitFunc(limitRange, pod)
	}
	return limitranger.PersistentVolumeClaimValidateLimitFunc(limitRange, object.(*core.PersistentVolumeClaim))
}

// checkLimits is the validating half of LimitRanger. It reports whether the object passes.
func (r *request) checkLimits() bool {
	_, isPod := r.object.(*core.Pod)
	_, isClaim := r.object.(*core.PersistentVolumeClaim)
	if !isClaim && (!isPod || r.old != nil) {
		return true
	}
	r.needs(limitRangeKind, r.at.namespace)
	before := len(r.Findings)
	for _, limitRange := range List[corev1.LimitRange](r.Server, r.at.namespace) {
		if validateLimits(limitRange, r.object) != nil {
			for _, b := range boundsOf(limitRange) {
				r.explainBound(b)
			}
		}
	}
	return len(r.Findings) == before
}

func (r *request) explainBound(b bound) {
	pod, isPod := r.object.(*core.Pod)
	if !isPod || b.alone.Type != corev1.LimitTypeContainer {
		if err := b.refuses(r.object); err != nil {
			r.add(r.outOfBounds(b, "", err))
		}
		return
	}
	for _, container := range containersOf(pod) {
		if err := b.refuses(&core.Pod{Spec: core.PodSpec{Containers: []core.Container{*container}}}); err != nil {
			r.add(r.outOfBounds(b, container.Name, err))
		}
	}
}

var observed = regexp.MustCompile(`but (request|limit|provided ratio) is ([0-9]\S*)$`)

func (r *request) outOfBounds(b bound, container string, err error) report.Finding {
	subject, per := r.subject.String(), strings.ToLower(strings.TrimPrefix(string(b.alone.Type), "PersistentVolume"))
	if container != "" {
		subject = fmt.Sprintf("container %s in %s", container, subject)
	}
	name := core.ResourceName(b.resource)
	f := report.Finding{Code: b.code, Container: container, Notes: r.injected.notes(container, name)}
	lists := []string{"requests", "limits"}
	switch match := observed.FindStringSubmatch(err.Error()); {
	case match == nil:
		f.Code = "limits/unstated"
		f.Message = fmt.Sprintf("%s must state its %s for LimitRange %s: %s", subject, b.resource, b.limitRange, strings.ReplaceAll(err.Error(), ".  No", ", and no"))
		f.Help = fmt.Sprintf("set a request and a limit for %s", b.resource)
	case b.code == "limits/ratio":
		ratio := strings.TrimSuffix(strings.TrimRight(match[2], "0"), ".")
		f.Message = fmt.Sprintf("%s has a %s limit of %s times its request, and LimitRange %s allows %s", subject, b.resource, ratio, b.limitRange, &b.amount)
		f.Help = fmt.Sprintf("raise the %s request or lower the limit", b.resource)
		f.Shortfalls = []report.Shortfall{{Holder: "LimitRange " + b.limitRange, Resource: "ratio." + string(b.resource), Needed: ratio, Free: b.amount.String()}}
	default:
		side, remedy := "above the maximum", "at most"
		if b.code == "limits/below-minimum" {
			side, remedy = "below the minimum", "at least"
		}
		lists = []string{match[1] + "s"}
		f.Message = fmt.Sprintf("%s has a %s %s of %s, %s of %s per %s in LimitRange %s", subject, b.resource, match[1], match[2], side, &b.amount, per, b.limitRange)
		f.Help = fmt.Sprintf("set the %s %s to %s %s per %s", b.resource, match[1], remedy, &b.amount, per)
		f.Shortfalls = []report.Shortfall{{Holder: "LimitRange " + b.limitRange, Resource: lists[0] + "." + string(b.resource), Needed: match[2], Free: b.amount.String()}}
	}
	f.Fields = r.resourceFields(container, name, lists...)
	return f
}

// resourceFields are the paths at which the object states a resource, or would.
func (r *request) resourceFields(only string, name core.ResourceName, lists ...string) []string {
	pod, ok := r.object.(*core.Pod)
	if !ok {
		return []string{fmt.Sprintf("spec.resources.requests[%s]", name)}
	}
	var present, absent []string
	note := func(path string, resources *core.ResourceRequirements) {
		for _, list := range lists {
			at := fmt.Sprintf("%s.resources.%s[%s]", path, list, name)
			if _, stated := listOf(resources, list)[name]; stated {
				present = append(present, at)
			} else {
				absent = append(absent, at)
			}
		}
	}
	if only == "" && pod.Spec.Resources != nil {
		note("spec", pod.Spec.Resources)
	}
	for path, container := range containersOf(pod) {
		if only == "" || only == container.Name {
			note(path, &container.Resources)
		}
	}
	if len(present) == 0 || len(lists) > 1 {
		return append(present, absent...)
	}
	return present
}

// warnOfContradictions speaks up about a chart's own LimitRange, which Kubernetes accepts in silence.
func (r *request) warnOfContradictions(stored runtime.Object) {
	limitRange, ok := stored.(*corev1.LimitRange)
	if !ok {
		return
	}
	for _, c := range limits.Contradictions(limitRange, List[corev1.ResourceQuota](r.Server, r.at.namespace)...) {
		r.add(report.Finding{
			Code: "limits/contradictory", Severity: report.Warning, Fields: []string{c.Field},
			Message: fmt.Sprintf("%s contradicts itself: %s", r.subject, c.Message),
			Help:    "change one of the two numbers: Kubernetes accepts them, and then refuses pods",
		})
	}
}
