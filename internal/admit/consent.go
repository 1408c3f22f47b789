package admit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/wording"
)

// Refusal is the error for a deployment whose check fails, or that would lose data without the user's consent.
type Refusal struct {
	Name   string
	Report *report.Report
	// Unaccepted is set if the deployment lacks only the user's consent to these findings.
	Unaccepted []report.Code
	// BehindInLine is set if an override would have taken room that others wait for.
	BehindInLine bool
}

func (r *Refusal) Error() string {
	if r.BehindInLine {
		return fmt.Sprintf("%s will not run, and an override does not pass those that wait in line for the same room: %s", r.Name, r.cause().Message)
	}
	if len(r.Unaccepted) == 0 {
		return fmt.Sprintf("%s will not run: %s", r.Name, r.cause().Message)
	}
	return fmt.Sprintf("%s would lose data: %s. To go ahead, accept %s", r.Name, r.cause().Message, joined(r.Unaccepted))
}

func (r *Refusal) cause() report.Finding {
	return r.Report.Findings[max(0, slices.IndexFunc(r.Report.Findings, func(f report.Finding) bool { return slices.Contains(r.Unaccepted, f.Code) }))]
}

// refusal is nil if the proposal may go ahead on this report. An override is no consent to losing data.
func (p *proposal) refusal(sub subject, checked *report.Report) *Refusal {
	refusal := &Refusal{Name: p.record.Name, Report: checked}
	if checked.Verdict == report.Fails && !p.waits(checked) && (!p.options.Override || sub.unreadable() || takesHost(checked)) {
		return refusal
	}
	if refusal.Unaccepted = checked.Unaccepted(p.options.Accept); len(refusal.Unaccepted) > 0 {
		return refusal
	}
	return nil
}

// claimsToDelete are those that a report, once accepted, has shown to the user as deleted.
func claimsToDelete(checked *report.Report) (names []string) {
	for _, finding := range checked.Findings {
		if finding.Code == cause.ClaimRemoved {
			names = append(names, finding.Claims...)
		}
	}
	return names
}

func knownCodes(codes []report.Code) error {
	for _, code := range codes {
		if _, known := wording.Explain(code); !known {
			return fault.Invalid.Fieldf("accept", "%.80q is not the code of a finding, such as %s", code, cause.ClaimRemoved)
		}
	}
	return nil
}

func joined(codes []report.Code) string {
	words := make([]string, len(codes))
	for i, code := range codes {
		words[i] = string(code)
	}
	return strings.Join(words, ", ")
}
