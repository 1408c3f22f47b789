package apiserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// injection is a number that a LimitRange put into a container that stated none.
type injection struct {
	limitRange               cause.Ref
	container, containerPath string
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
func (all injections) notes(container string, name core.ResourceName) (notes []cause.Note) {
	topics := map[string]cause.Topic{"requests": cause.DefaultRequest, "limits": cause.DefaultLimit}
	for _, i := range all {
		if i.resource == name && (container == "" || container == i.container) {
			notes = append(notes, cause.Note{Topic: topics[i.list], Object: i.limitRange, Container: i.container, Detail: string(name), Amount: i.amount})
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
	r.Needs(snapshot.LimitRange, r.at.namespace)
	for _, limitRange := range List[corev1.LimitRange](r.Server, r.at.namespace) {
		stated := map[string]*core.ResourceRequirements{}
		for path, container := range containersOf(pod) {
			stated[path] = container.Resources.DeepCopy()
		}
		if err := limitranger.PodMutateLimitFunc(limitRange, pod); err != nil {
			r.reject(cause.DefaultsRejected, err)
		}
		for path, container := range containersOf(pod) {
			for _, list := range []string{"requests", "limits"} {
				now := listOf(&container.Resources, list)
				for _, name := range slices.Sorted(maps.Keys(now)) {
					if _, ok := listOf(stated[path], list)[name]; !ok {
						r.injected = append(r.injected, injection{key{limitRange.Namespace, limitRange.Name}.ref(snapshot.LimitRange), container.Name, path, list, name, now[name]})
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

func (r *request) invalidDefault(err *field.Error) cause.Cause {
	c, blamed := r.fieldCause(nil, err), r.injected[0]
	for _, i := range r.injected {
		if (c.Container == "" || c.Container == i.container) && strings.Contains(err.Field+err.Detail, string(i.resource)) {
			blamed = i
		}
	}
	if !slices.Contains(c.Fields, blamed.path()) {
		c.Fields = append(c.Fields, blamed.path())
	}
	rule := cause.InvalidDefault{FieldError: fieldError(err), Resource: corev1.ResourceName(blamed.resource)}
	if requested, parseErr := resource.ParseQuantity(fmt.Sprint(err.BadValue)); parseErr == nil && blamed.list == "limits" && requested.Cmp(blamed.amount) > 0 {
		c.Shortfalls = []cause.Shortfall{{Holder: blamed.limitRange, Resource: "requests." + rule.Resource, Needed: requested, Free: blamed.amount}}
		if maximum := r.containerMaximum(blamed); requested.Cmp(maximum) > 0 {
			rule.Maximum = maximum
		}
	}
	c.Rule, c.Related, c.Notes = rule, blamed.limitRange, r.injected.notes(c.Container, blamed.resource)
	return c
}

// containerMaximum is zero if the LimitRange sets none.
func (r *request) containerMaximum(i injection) resource.Quantity {
	for _, item := range Get[corev1.LimitRange](r.Server, r.at.namespace, i.limitRange.Name).Spec.Limits {
		if ceiling, ok := item.Max[corev1.ResourceName(i.resource)]; ok && item.Type == corev1.LimitTypeContainer {
			return ceiling
		}
	}
	return resource.Quantity{}
}
