package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/report"
)

// acceptedCodes is the value of --accept: the codes of the findings that the user has seen.
type acceptedCodes []report.Code

func (a *acceptedCodes) Type() string { return "code" }

func (a *acceptedCodes) String() string {
	names := make([]string, len(*a))
	for i, code := range *a {
		names[i] = string(code)
	}
	return strings.Join(names, ",")
}

func (a *acceptedCodes) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		code := report.Code(strings.TrimSpace(name))
		if !slices.Contains(report.Codes(), code) {
			return fmt.Errorf("%q is no finding code: write the one in a finding's brackets, such as values/unread", code)
		}
		*a = append(*a, code)
	}
	return nil
}

// coverWarnings reports whether every warning of a report has been accepted.
func (a *acceptedCodes) coverWarnings(r *report.Report) bool {
	return !slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Warning && !slices.Contains(*a, f.Code) })
}
