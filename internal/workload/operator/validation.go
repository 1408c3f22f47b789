package operator

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// Validation reports what an operator has against a resource.
type Validation struct {
	w  *workload.Workload
	by cause.Refuser
}

// Validate starts a validation. Refused tells how it went.
func Validate(w *workload.Workload, by cause.Refuser) Validation { return Validation{w, by} }

// Refused reports whether any validation of the workload has found a fault.
func Refused(w *workload.Workload) bool { return len(cause.Failures(w.Causes)) > 0 }

// Refuse reports a field that breaks a constraint, if it does. The bound is a value, or the path of another field.
func (v Validation) Refuse(broken bool, field string, constraint cause.Constraint, bound any) {
	if !broken {
		return
	}
	c := cause.Cause{Rule: cause.OperatorRefuses{By: v.by, Constraint: constraint}, Fields: []string{field}, Detail: fmt.Sprint(bound)}
	if constraint != cause.FieldNamesNothing && constraint != cause.FieldMakesBadName && strings.HasPrefix(c.Detail, "spec.") {
		c.Fields = append(c.Fields, c.Detail)
	}
	// The update has left a text as it was, and the rule may be about that one.
	if strings.Contains(fmt.Sprint(v.w.Object.Object["spec"]), cause.Placeholder) {
		c = c.With(cause.Note{Topic: cause.QuotesPlaceholder})
	}
	v.w.Report(c)
}

// Label refuses a field from which comes a name that is no DNS label.
func (v Validation) Label(field, name string) {
	v.Refuse(len(validation.IsDNS1035Label(name)) > 0, field, cause.FieldMakesBadName, name)
}

// Immutable refuses an update that changes a field.
func (v Validation) Immutable(field string, before, after any) {
	if !equality.Semantic.DeepEqual(before, after) {
		v.w.Report(cause.Cause{Rule: cause.ImmutableField, Fields: []string{field}})
	}
}
