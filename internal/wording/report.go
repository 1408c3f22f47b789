package wording

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/report"
)

// Explanation is what a check has worked out about a cause.
type Explanation struct {
	// File is the template of the cause's object.
	File   string
	Values []report.Value
	// Advice is a change that was seen to clear the cause.
	Advice string
}

// Report words an outcome. Explanations go by the index of their cause, and any may be missing.
func (r Release) Report(outcome cause.Outcome, explanations map[int]Explanation) *report.Report {
	worded := &report.Report{}
	for i, c := range outcome.Causes {
		f := r.Finding(c, explanations[i].Advice)
		f.Values = slices.Concat(f.Values, explanations[i].Values)
		if file := explanations[i].File; f.Template == nil && file != "" {
			f.Template = &report.Template{File: file}
		}
		worded.Findings = append(worded.Findings, f)
	}
	for _, gap := range outcome.Unchecked() {
		worded.Unchecked = append(worded.Unchecked, r.Unchecked(gap))
	}
	worded.Settle()
	return worded
}

// Reword takes Go's own words out of a report for a server's users. In a terminal they stay, since Helm would say the same.
func Reword(r *report.Report) {
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.Code != "template/required" { // That message is the chart's own.
			f.Message = fault.Reword(f.Message)
		}
		f.Notes = slices.Clone(f.Notes)
		for j, note := range f.Notes {
			f.Notes[j] = fault.Reword(note)
		}
	}
	for i := range r.Unchecked {
		r.Unchecked[i].Why = fault.Reword(r.Unchecked[i].Why)
	}
}

// Placement words a placement.
func (r Release) Placement(p cause.Placement) report.Placement {
	return report.Placement{Object: r.Object(p.Workload), Node: p.Node, Pods: p.Pods}
}

// QuotaUse words the use of a quota's key, and what the causes ask for beyond its limit.
func QuotaUse(use cause.QuotaUse, causes []cause.Cause) report.QuotaUse {
	show := func(amount resource.Quantity) string { return Quantity(use.Resource, amount) }
	worded := report.QuotaUse{
		Quota: use.Quota, Resource: string(use.Resource), Hard: show(use.Hard), Before: show(use.Before), Peak: show(use.Peak), After: show(use.After),
	}
	if asked := use.Lacking(causes); asked.Sign() > 0 {
		asked.Add(use.Hard)
		worded.Asked = show(asked)
	}
	return worded
}
