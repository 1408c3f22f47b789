package instance

import (
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// Any sentence that Helm, a chart or the cluster wrote may quote a value, changed beyond recognition.
// So what a viewer sees is built from the parts that cannot, rather than filtered.

// SeesValues is false for a viewer.
func SeesValues(ctx context.Context) bool { return authz.CallerOf(ctx).Role.Includes(authz.Deployer) }

func (i Instance) forViewer() Instance {
	return Instance{
		InstanceSummary: i.InstanceSummary,
		Values:          values.Mask(i.Values),
		ValuesHidden:    true,
		Preset:          i.Preset,
		Report:          reportForViewer(i.Report),
		Operation:       i.Operation.forViewer(),
	}
}

func (r Revision) forViewer() Revision {
	r.Values, r.Changes, r.Diff = values.Mask(r.Values), mapped(r.Changes, changeForViewer), diffForViewer(r.Diff)
	r.Operation, r.ValuesYAML = r.Operation.forViewer(), ""
	return r
}

func (o Operation) forViewer() Operation {
	o.Progress, o.CommandLine, o.Findings = "", "", mapped(o.Findings, findingForViewer)
	if o.Warning != "" {
		o.Warning = "it left something undone; deployers can see what"
	}
	switch {
	case o.Cause == "":
	case len(o.Findings) > 0 && o.Findings[0].Severity == report.Error:
		o.Cause = o.Findings[0].Message
	default:
		o.Cause = "the cause may quote values, so only deployers see it"
	}
	return o
}

func (e EffectiveValue) forViewer() EffectiveValue {
	return EffectiveValue{Value: valueForViewer(e.Value), Overrides: mapped(e.Overrides, valueForViewer)}
}

func reportForViewer(r *report.Report) *report.Report {
	if r == nil {
		return nil
	}
	return &report.Report{
		Verdict:  r.Verdict,
		Findings: mapped(r.Findings, findingForViewer),
		Unchecked: mapped(r.Unchecked, func(u report.Unchecked) report.Unchecked {
			return report.Unchecked{What: u.What, Why: "deployers can see why", Code: u.Code}
		}),
		Quota:      r.Quota,
		Placements: r.Placements,
		Cost:       r.Cost,
		Diff:       diffForViewer(r.Diff),
	}
}

func findingForViewer(f report.Finding) report.Finding {
	message := string(f.Code)
	if page, ok := report.Explain(f.Code); ok {
		message = page.Summary
	}
	return report.Finding{
		Code: f.Code, Severity: f.Severity, Message: message,
		Object: f.Object, Container: f.Container, Template: f.Template, Values: mapped(f.Values, valueForViewer),
	}
}

func valueForViewer(v report.Value) report.Value {
	v.Value, v.Label = report.Hidden, ""
	return v
}

func diffForViewer(d *report.Diff) *report.Diff {
	if d == nil {
		return nil
	}
	return &report.Diff{
		Baseline: d.Baseline,
		Values:   mapped(d.Values, changeForViewer),
		Objects: mapped(d.Objects, func(c report.ObjectChange) report.ObjectChange {
			return report.ObjectChange{Object: c.Object, Change: c.Change}
		}),
		Restarts: d.Restarts,
	}
}

func changeForViewer(c report.ValueChange) report.ValueChange {
	if c.Before != nil {
		c.Before = report.Hidden
	}
	if c.After != nil {
		c.After = report.Hidden
	}
	return c
}

// CauseForViewer is why the operation failed, in words that hold no value.
func (o Operation) CauseForViewer() string { return o.forViewer().Cause }

// HideFromViewer leaves names, counts and states.
func HideFromViewer(d *diagnose.Diagnostics) {
	d.Report = *reportForViewer(&d.Report)
	switch d.Report.Verdict {
	case report.Fails:
		d.Summary = d.Report.Findings[0].Message
	case report.Unknown:
		d.Summary = "not every workload is ready"
	case report.Runs:
	}
	for i := range d.Events {
		d.Events[i].Message = ""
	}
	for _, pod := range d.Pods {
		for i := range pod.Containers {
			pod.Containers[i].Image = ""
		}
	}
}
