package diagnose

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
)

const quotedLines = 10

// quoteLogs adds the last lines of each container at fault. A log that cannot be read takes nothing from its finding.
func (r *Release) quoteLogs(ctx context.Context, a *assessment) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for i, p := range a.problems {
		if p.log == nil {
			continue
		}
		for line := range strings.Lines(a.secrets.Text(r.lastLines(ctx, *p.log))) {
			a.problems[i].Notes = append(a.problems[i].Notes, fmt.Sprintf("log: %.500s", strings.TrimRight(line, "\r\n")))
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
