package diagnose

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/report"
)

func (a *assessment) findings() []report.Finding {
	all := report.Report{Findings: slices.Clone(a.remarks)}
	for _, p := range a.problems {
		all.Findings = append(all.Findings, p.Finding)
	}
	all.Settle()
	return all.Findings
}

func (a *assessment) ready() bool {
	unbound := func(c claim) bool { return c.Status.Phase != corev1.ClaimBound }
	return a.workloadsDone() && !slices.ContainsFunc(a.releaseClaims(), unbound)
}

func (p problem) line() string {
	if len(p.Notes) == 0 {
		return p.Message
	}
	return p.Message + ": " + firstLine(p.Notes[0])
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}

func (p problem) isError() bool { return p.Severity == report.Error }

func (a *assessment) summary() string {
	if a.idle() && !slices.ContainsFunc(a.problems, problem.isError) {
		return "it is stopped"
	}
	if a.ready() && !slices.ContainsFunc(a.problems, problem.isError) {
		return "every workload is ready"
	}
	return a.obstacle("waiting for a claim to bind")
}

// obstacle says what keeps the workloads from being ready, or gives otherwise if nothing does.
func (a *assessment) obstacle(otherwise string) string {
	if i := slices.IndexFunc(a.problems, problem.isError); i >= 0 {
		return a.problems[i].line()
	}
	if i := slices.IndexFunc(a.problems, func(p problem) bool { return p.Code == interruptedCode }); i >= 0 {
		return a.problems[i].Message
	}
	if len(a.activity) > 0 {
		return a.activity[0]
	}
	if i := slices.IndexFunc(a.problems, func(p problem) bool { return p.Code == queuedCode }); i >= 0 {
		return a.problems[i].line()
	}
	for _, w := range a.workloads {
		if w.awaited() && !w.Done {
			return fmt.Sprintf("waiting for %s: %d of %d ready, %d up to date", w.object, w.Ready, w.Wanted, w.Updated)
		}
	}
	return otherwise
}
