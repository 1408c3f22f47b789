package apiserver

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/berth-sh/berth/internal/report"
)

// explainInvalid makes one finding for each field, however many rules it breaks.
func (r *request) explainInvalid(errs field.ErrorList) {
	byField := map[string]int{}
	for _, err := range inOrder(errs) {
		id := err.Field
		if err.BadValue != nil && !reflect.ValueOf(err.BadValue).IsZero() {
			id += r.showBad(err)
		}
		if i, seen := byField[id]; seen {
			if note := rule(err); note != "" && !strings.Contains(r.Findings[i].Message, note) {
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
		Code: "api/invalid", Fields: r.fieldsOf(err), Container: r.containerAt(err.Field),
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

// fieldsOf narrows the errors that blame a whole map, and name the entry only by its value or in their text.
func (r *request) fieldsOf(err *field.Error) []string {
	if r.manifest != nil {
		entries, _ := valueAt(r.manifest.Object, err.Field).(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if bad, ok := err.BadValue.(string); ok && !strings.HasSuffix(err.Field, ".requests") && (name == bad || entries[name] == bad) {
				return []string{err.Field + "[" + name + "]"}
			}
		}
	}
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
	detail := rule(err)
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

// rule is an error's detail without the examples or the diff that some end in.
func rule(err *field.Error) string {
	detail, _, _ := strings.Cut(err.Detail, "\n")
	detail, _, _ = strings.Cut(detail, " (e.g. ")
	return clip(detail)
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
