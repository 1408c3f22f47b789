// Package shim gives the API server's causes as findings, to the callers that still want those.
package shim

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// Result is an apiserver.Result in words.
type Result struct {
	Object   *unstructured.Unstructured
	Findings []report.Finding
	Exceeded []Excess
}

// Excess is one key of a ResourceQuota that has no room for an object.
type Excess struct {
	Quota                 string
	Resource              corev1.ResourceName
	Requested, Used, Hard resource.Quantity
}

// Refused reports whether there is an error.
func (r Result) Refused() bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Error })
}

// Worded words a result.
func Worded(namespace string, result apiserver.Result) Result {
	worded := Result{Object: result.Object, Findings: Findings(namespace, result.Causes)}
	for _, c := range result.Causes {
		for _, short := range c.Shortfalls {
			if used := short.Hard.DeepCopy(); c.Rule == cause.QuotaExceeded {
				used.Sub(short.Free)
				worded.Exceeded = append(worded.Exceeded, Excess{short.Holder.Name, short.Resource, short.Needed, used, short.Hard})
			}
		}
	}
	return worded
}

// Findings words causes.
func Findings(namespace string, causes []cause.Cause) (findings []report.Finding) {
	for _, c := range causes {
		findings = append(findings, wording.Release{Namespace: namespace}.Finding(c, ""))
	}
	return findings
}

// Gap carries words.
func Gap(what, why string) cause.Gap {
	return cause.Gap{Part: "worded", Object: cause.Ref{Name: what}, Detail: why}
}

// Unchecked words gaps.
func Unchecked(namespace string, gaps []cause.Gap) []report.Unchecked {
	var all report.Report
	for _, gap := range gaps {
		if gap.Part == "worded" {
			all.Skip(report.Unchecked{What: gap.Object.Name, Why: gap.Detail})
		} else {
			all.Skip(wording.Release{Namespace: namespace}.Unchecked(gap))
		}
	}
	return all.Unchecked
}

// Quota words the use of quotas.
func Quota(api *apiserver.Server, namespace string) (uses []report.QuotaUse) {
	for _, u := range api.Quota(namespace) {
		uses = append(uses, report.QuotaUse{
			Quota: u.Quota, Resource: string(u.Resource), Hard: u.Hard.String(),
			Before: wording.Quantity(u.Resource, u.Before), Peak: wording.Quantity(u.Resource, u.Peak), After: wording.Quantity(u.Resource, u.After),
		})
	}
	return uses
}

// Attribute is apiserver.Attribute for findings.
func Attribute(findings []report.Finding, owner report.Object, templatePath string) []report.Finding {
	attributed := make([]report.Finding, len(findings))
	for i, f := range findings {
		if f.Object != nil && *f.Object != owner {
			made := strings.ToLower(strings.TrimPrefix(f.Object.Kind, "PersistentVolume"))
			f.Message = strings.Replace(f.Message, strings.TrimSpace(f.Object.String()), fmt.Sprintf("the %s of %s", made, owner), 1)
		}
		f.Object, f.Fields = &owner, slices.Clone(f.Fields)
		for j, path := range f.Fields {
			f.Fields[j] = strings.TrimPrefix(templatePath+"."+path, ".")
		}
		// What a controller adds to a template, such as the label with a revision's name, grows with the owner's name.
		if f.Code == "api/invalid" && strings.Contains(f.Message, `"`+owner.Name+"-") {
			f.Fields, f.Help = []string{"metadata.name"}, "shorten the name: its controller adds a suffix, and puts the result into a label"
		}
		attributed[i] = f
	}
	return attributed
}

// NoteUnits is apiserver.NoteUnits for findings.
func NoteUnits(findings []report.Finding) {
	for _, unit := range findings {
		if unit.Code != "api/suspect-unit" {
			continue
		}
		for i, f := range findings {
			if f.Severity == report.Error && f.Object != nil && *f.Object == *unit.Object && sharesQuantity(f.Fields, unit.Fields) {
				findings[i].Notes = append(slices.Clip(f.Notes), unit.Message+": "+unit.Help)
			}
		}
	}
}

// sharesQuantity takes a request and its limit as one, since a missing request is the limit.
func sharesQuantity(fields, quantities []string) bool {
	same := strings.NewReplacer(".limits[", ".requests[")
	return slices.ContainsFunc(fields, func(path string) bool {
		return slices.ContainsFunc(quantities, func(quantity string) bool { return strings.HasPrefix(same.Replace(quantity), same.Replace(path)) })
	})
}
