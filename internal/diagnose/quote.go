package diagnose

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/report"
)

const (
	logNote     = "log: "
	quotedLines = 10
)

// WithoutLogs is findings for those who may not read logs, which can show values.
func WithoutLogs(findings []report.Finding) []report.Finding {
	findings = slices.Clone(findings)
	for i, finding := range findings {
		findings[i].Notes = slices.DeleteFunc(slices.Clone(finding.Notes), func(note string) bool { return strings.HasPrefix(note, logNote) })
	}
	return findings
}

// quoteLogs adds the last lines of each container at fault. A log that cannot be read takes nothing from its finding.
func (r *Release) quoteLogs(ctx context.Context, a *assessment) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	masker := a.masker()
	for i, p := range a.problems {
		if p.log == nil {
			continue
		}
		for line := range strings.Lines(masker.Replace(r.lastLines(ctx, *p.log))) {
			a.problems[i].Notes = append(a.problems[i].Notes, fmt.Sprintf("%s%.500s", logNote, strings.TrimRight(line, "\r\n")))
		}
	}
}

func (r *Release) lastLines(ctx context.Context, s stream) string {
	body, err := r.openStream(ctx, s, LogOptions{Tail: quotedLines})
	if err != nil {
		return ""
	}
	defer func() { _ = body.Close() }()
	data, _ := io.ReadAll(io.LimitReader(body, maxLine))
	return strings.ToValidUTF8(string(data), "\uFFFD")
}
