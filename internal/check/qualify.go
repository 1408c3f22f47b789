package check

import (
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/check/tree"
	"github.com/berth-sh/berth/internal/report"
)

// qualify says what the verdict as a whole rests on.
func (c *checker) qualify(r *report.Report) {
	known := len(r.Unchecked)
	if slices.ContainsFunc(r.Unchecked, func(gap report.Unchecked) bool { return slices.Contains(c.lookups.withheld, gap) }) {
		doubt(r, func(f report.Finding) bool { return f.Code.Stage() != "values" && f.Code != "template/limit" })
	}
	if why := c.snapshot.Stale(); why != "" {
		doubt(r, restsOnCluster)
		r.Skip(report.Unchecked{What: "the present state of the cluster", Why: why})
	}
	if len(c.Unread) > 0 {
		doubt(r, func(f report.Finding) bool { return f.Code != "template/limit" })
		r.Skip(c.Unread...)
	}
	c.doubtVariables(r)
	if r.Verdict != report.Fails {
		r.Fix = nil
	} else if r.Fix != nil && len(r.Unchecked) > known {
		r.Fix.Verdict = report.Unknown // What was added here holds with the fix too.
	}
	if c.live == nil && r.Verdict == report.Runs {
		r.Add(report.Finding{
			Code: "access/no-identity", Severity: report.Note,
			Message: "the rights of whoever deploys were not checked, since no identity is known",
		})
	}
}

func (c *checker) doubtVariables(r *report.Report) {
	var open []report.Unchecked
	doubt(r, func(f report.Finding) bool {
		i := slices.IndexFunc(f.Values, func(v report.Value) bool {
			return c.Variables != "" && strings.Contains(tree.Text(v.Value), c.Variables)
		})
		if i >= 0 {
			open = append(open, report.Unchecked{What: "the variable in " + f.Values[i].Path, Why: "the controller replaces it; add --set with what it stands for"})
		}
		return i >= 0
	})
	r.Skip(open...)
}

func restsOnCluster(f report.Finding) bool {
	return f.Code.Stage() != "values" && f.Code.Stage() != "template"
}

// doubt turns errors into warnings, where they rest on something that may not be so.
func doubt(r *report.Report, rests func(report.Finding) bool) {
	for i, finding := range r.Findings {
		if finding.Severity == report.Error && rests(finding) {
			r.Findings[i].Severity = report.Warning
		}
	}
	r.Settle()
}
