package check

import (
	"slices"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
)

// Outlook is the pods that the release comes to, also if it lacks room for them. It is nil after any other error,
// which may have kept a workload out of the rehearsal.
func (r *Result) Outlook() *rehearse.Outlook {
	if slices.ContainsFunc(r.Report.Findings, func(f report.Finding) bool {
		return f.Severity == report.Error && !slices.Contains([]string{"quota", "schedule", "queue"}, f.Code.Stage())
	}) {
		return nil
	}
	return r.rehearsed.Outlook()
}
