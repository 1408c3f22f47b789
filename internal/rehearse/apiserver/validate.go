package apiserver

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// validate runs the kind's registry strategy, which also prepares the object for storage.
func (r *request) validate() bool {
	if r.kind.strategy == nil {
		return true
	}
	var errs field.ErrorList
	if service, ok := r.object.(*core.Service); ok {
		old, _ := r.old.(*core.Service)
		errs = r.allocate(service, old)
	}
	if len(errs) == 0 && r.old == nil {
		errs = r.validateCreate(r.object)
	} else if len(errs) == 0 {
		errs = r.validateUpdate()
	}
	switch {
	case len(errs) == 0:
		r.noteWarnings()
		r.kind.strategy.Canonicalize(r.object)
	case r.old != nil:
		r.explainUpdate(errs)
	default:
		r.explainInvalid(r.explainInjected(errs))
	}
	return len(errs) == 0
}

// validateCreate and validateUpdate are rest.BeforeCreate and rest.BeforeUpdate, with the errors left apart.
func (r *request) validateCreate(object runtime.Object) field.ErrorList {
	ctx := r.context(nil)
	r.kind.strategy.PrepareForCreate(ctx, object)
	return rest.ValidateCreate(ctx, object, r.kind.strategy)
}

func (r *request) validateUpdate() field.ErrorList {
	ctx, meta, old := r.context(nil), metaOf(r.object), metaOf(r.old)
	meta.SetGeneration(old.GetGeneration())
	r.kind.strategy.PrepareForUpdate(ctx, r.object, r.old)
	meta.SetUID(old.GetUID())
	meta.SetCreationTimestamp(old.GetCreationTimestamp())
	meta.SetDeletionTimestamp(old.GetDeletionTimestamp())
	meta.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	return rest.ValidateUpdate(ctx, r.object, r.old, r.kind.strategy)
}

// noteWarnings passes on what the real server would send to Helm in Warning headers.
func (r *request) noteWarnings() {
	if r.manifest == nil || r.kind.gvk.GroupKind() == snapshot.CRD {
		return
	}
	var texts []string
	if r.old == nil {
		texts = r.kind.strategy.WarningsOnCreate(r.context(nil), r.object)
	} else {
		texts = r.kind.strategy.WarningsOnUpdate(r.context(nil), r.object, r.old)
	}
	for _, text := range texts {
		path, _, _ := strings.Cut(text, ": ")
		if slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return slices.Contains(f.Fields, path) }) {
			continue
		}
		f := report.Finding{Code: "api/server-warning", Severity: report.Note, Message: fmt.Sprintf("%s: %s", r.subject, clip(text))}
		if valueAt(r.manifest.Object, path) != nil {
			f.Fields, f.Container = []string{path}, containerAt(r.manifest, path)
		}
		r.add(f)
	}
}

// explainInvalid makes one finding for each field, however many rules it breaks.
func (r *request) explainInvalid(errs field.ErrorList) {
	byField := map[string]int{}
	for _, err := range inOrder(errs) {
		id := err.Field + r.showBad(err)
		if i, seen := byField[id]; seen {
			if note := clip(err.Detail); note != "" && !strings.Contains(r.Findings[i].Message, note) {
				r.Findings[i].Notes = append(r.Findings[i].Notes, note)
			}
			continue
		}
		byField[id] = len(r.Findings)
		r.add(r.invalid(err))
	}
}

// inOrder undoes the map order of some validations, and drops the remark that rules were skipped.
func inOrder(errs field.ErrorList) field.ErrorList {
	errs = slices.Clone(errs)
	if len(errs) > 1 {
		errs = slices.DeleteFunc(errs, func(err *field.Error) bool {
			return strings.HasPrefix(err.Detail, "some validation rules were not checked")
		})
	}
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field+a.Detail, b.Field+b.Detail) })
	return errs
}

func (r *request) invalid(err *field.Error) report.Finding {
	f := report.Finding{
		Code: "api/invalid", Fields: fieldsOf(err), Container: r.containerAt(err.Field),
		Message: fmt.Sprintf("%s is invalid: %s", r.subject, r.describe(err)),
	}
	switch {
	case err.Origin == portInUse:
		f.Code, f.Help = "api/node-port-in-use", "choose another port, or leave nodePort out to have one assigned"
	case err.Type == field.ErrorTypeNotFound && strings.Contains(err.Field, ".volumeMounts["):
		f.Help = fmt.Sprintf("add a volume named %s to the pod, or remove the mount", r.showBad(err))
	case strings.Contains(err.Detail, "`selector` does not match"):
		f.Help = "give the pod every label of the selector, with the same value"
	case strings.Contains(err.Detail, "must be less than or equal to") && strings.HasSuffix(err.Field, ".requests"):
		f.Help = "lower the request or raise the limit"
	}
	return f
}

// fieldsOf narrows an error about a request and its limit, which names the resource only in its text.
func fieldsOf(err *field.Error) []string {
	resources, isRequests := strings.CutSuffix(err.Field, ".requests")
	if before, _, found := strings.Cut(err.Detail, " limit of "); found && isRequests {
		name := before[strings.LastIndex(before, " ")+1:]
		return []string{resources + ".requests[" + name + "]", resources + ".limits[" + name + "]"}
	}
	if err.Field == "" || err.Field == "<nil>" {
		return nil
	}
	return []string{err.Field}
}

func (r *request) describe(err *field.Error) string {
	subject := strings.TrimSpace(strings.TrimPrefix(err.Field, "<nil>") + " " + r.showBad(err))
	detail := clip(err.Detail)
	switch {
	case err.Type == field.ErrorTypeRequired:
		return strings.TrimSuffix(err.Field+" is required: "+detail, ": ")
	case err.Type == field.ErrorTypeNotFound:
		return subject + " refers to nothing that exists"
	case err.Type == field.ErrorTypeDuplicate:
		return subject + " appears twice"
	case detail == "":
		detail = strings.ToLower(err.Type.String())
	}
	return strings.TrimPrefix(subject+": "+detail, ": ")
}

func (r *request) showBad(err *field.Error) string {
	value := reflect.Indirect(reflect.ValueOf(err.BadValue))
	switch {
	case !value.IsValid() || err.Type == field.ErrorTypeForbidden || err.Type == field.ErrorTypeRequired || err.Type == field.ErrorTypeTooLong:
		return ""
	case value.Kind() == reflect.String && (strings.HasPrefix(err.Field, "metadata.") || err.Field == "type"):
		return fmt.Sprintf("%.300q", value.String())
	case value.Kind() == reflect.String:
		return r.show(value.String())
	case value.CanInt() || value.CanFloat() || value.Kind() == reflect.Bool:
		return r.show(value.Interface())
	}
	return ""
}

func (r *request) containerAt(path string) string {
	if pod, ok := r.object.(*core.Pod); ok {
		for at, container := range containersOf(pod) {
			if within(path, at) {
				return container.Name
			}
		}
	}
	return containerAt(r.manifest, path)
}
