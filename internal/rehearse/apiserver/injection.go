package apiserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"

	"github.com/berth-sh/berth/internal/report"
)

var limitRangeKind = schema.GroupKind{Kind: "LimitRange"}

// injection is a number that a LimitRange put into a container that stated none.
type injection struct {
	limitRange, container, containerPath string
	// list is "requests" or "limits".
	list     string
	resource core.ResourceName
	amount   resource.Quantity
}

func (i injection) path() string {
	return fmt.Sprintf("%s.resources.%s[%s]", i.containerPath, i.list, i.resource)
}

type injections []injection

// notes says which numbers were injected for one resource, in one container or, for "", in all.
func (all injections) notes(container string, name core.ResourceName) []string {
	var notes []string
	for _, i := range all {
		if i.resource == name && (container == "" || container == i.container) {
			what := strings.TrimSuffix(i.list, "s")
			notes = append(notes, fmt.Sprintf("container %s states no %s %s, so LimitRange %s injected its default of %s", i.container, name, what, i.limitRange, &i.amount))
		}
	}
	return notes
}

func listOf(resources *core.ResourceRequirements, list string) core.ResourceList {
	if list == "limits" {
		return resources.Limits
	}
	return resources.Requests
}

// injectDefaults is the mutating half of LimitRanger. It remembers which LimitRange set what.
func (r *request) injectDefaults(pod *core.Pod) {
	r.needs(limitRangeKind, r.at.namespace)
	for _, limitRange := range List[corev1.LimitRange](r.Server, r.at.namespace) {
		stated := map[string]*core.ResourceRequirements{}
		for path, container := range containersOf(pod) {
			stated[path] = container.Resources.DeepCopy()
		}
		if err := limitranger.PodMutateLimitFunc(limitRange, pod); err != nil {
			r.reject("limits/invalid-default", err)
		}
		for path, container := range containersOf(pod) {
			for _, list := range []string{"requests", "limits"} {
				now := listOf(&container.Resources, list)
				for _, name := range slices.Sorted(maps.Keys(now)) {
					if _, ok := listOf(stated[path], list)[name]; !ok {
						r.injected = append(r.injected, injection{limitRange.Name, container.Name, path, list, name, now[name]})
					}
				}
			}
		}
	}
}

// explainInjected reports the errors that a pod has only because of injected numbers, and returns the others.
func (r *request) explainInjected(errs field.ErrorList) field.ErrorList {
	if len(r.injected) == 0 {
		return errs
	}
	stated := r.object.(*core.Pod).DeepCopy()
	for path, container := range containersOf(stated) {
		for _, i := range r.injected {
			if i.containerPath == path {
				delete(listOf(&container.Resources, i.list), i.resource)
			}
		}
	}
	own := r.validateCreate(stated)
	for _, err := range inOrder(errs) {
		if !hasError(own, err) {
			r.add(r.invalidDefault(err))
		}
	}
	return slices.DeleteFunc(errs, func(err *field.Error) bool { return !hasError(own, err) })
}

func (r *request) invalidDefault(err *field.Error) report.Finding {
	f := report.Finding{Code: "limits/invalid-default", Fields: r.fieldsOf(err), Container: r.containerAt(err.Field)}
	cause := r.injected[0]
	for _, i := range r.injected {
		if (f.Container == "" || f.Container == i.container) && strings.Contains(err.Field+err.Detail, string(i.resource)) {
			cause = i
		}
	}
	f.Message = fmt.Sprintf("%s is invalid with the defaults of LimitRange %s: %s", r.subject, cause.limitRange, r.describe(err))
	f.Notes = r.injected.notes(f.Container, cause.resource)
	f.Help = fmt.Sprintf("state both a request and a limit for %s", cause.resource)
	if !slices.Contains(f.Fields, cause.path()) {
		f.Fields = append(f.Fields, cause.path())
	}
	if requested, parseErr := resource.ParseQuantity(fmt.Sprint(err.BadValue)); parseErr == nil && cause.list == "limits" && requested.Cmp(cause.amount) > 0 {
		f.Message = fmt.Sprintf("%s requests %s of %s, above the limit of %s that LimitRange %s injects", r.subject, &requested, cause.resource, &cause.amount, cause.limitRange)
		f.Help = fmt.Sprintf("set a %s limit of at least %s, or lower the request to %s", cause.resource, &requested, &cause.amount)
		if ceiling, ok := r.containerMaximum(cause); ok && requested.Cmp(ceiling) > 0 {
			f.Help = fmt.Sprintf("lower the request to %s: the LimitRange allows a container at most %s", &cause.amount, &ceiling)
		}
		f.Shortfalls = []report.Shortfall{{Holder: "LimitRange " + cause.limitRange, Resource: "requests." + string(cause.resource), Needed: requested.String(), Free: cause.amount.String()}}
	}
	return f
}

func (r *request) containerMaximum(i injection) (resource.Quantity, bool) {
	for _, item := range Get[corev1.LimitRange](r.Server, r.at.namespace, i.limitRange).Spec.Limits {
		if ceiling, ok := item.Max[corev1.ResourceName(i.resource)]; ok && item.Type == corev1.LimitTypeContainer {
			return ceiling, true
		}
	}
	return resource.Quantity{}, false
}
