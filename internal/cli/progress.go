package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/berth-sh/berth/internal/report"
)

// progressLine is one line that changes in place at a terminal, and a line for each change anywhere else.
type progressLine struct {
	out     io.Writer
	started time.Time
	last    string
}

func newProgressLine(out io.Writer) *progressLine {
	return &progressLine{out: out, started: time.Now()}
}

func (p *progressLine) show(text string) {
	text = strings.Join(strings.Fields(report.Plain(text)), " ")
	line := fmt.Sprintf("[%s] %s", time.Since(p.started).Round(time.Second), text)
	if fd, live := terminalOf(p.out); live {
		if width, _, err := term.GetSize(fd); err == nil && width > 1 {
			line = ansi.Truncate(line, width-1, "…")
		}
		_, _ = fmt.Fprint(p.out, "\r", line, ansi.EraseLineRight)
	} else if text != p.last {
		_, _ = fmt.Fprintln(p.out, line)
	}
	p.last = text
}

func (p *progressLine) end() {
	if _, live := terminalOf(p.out); live {
		_, _ = fmt.Fprint(p.out, "\r", ansi.EraseLineRight)
	}
}
