package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/charmbracelet/lipgloss"
)

// TextOptions adds what a report does not carry.
type TextOptions struct {
	// Release is named in the closing line. The default is "the release".
	Release string
	// Sources holds the text of values layers by name, as UTF-8. A value from any other is shown without its line.
	Sources map[string][]byte
	// Running words the closing line for a release that is already deployed.
	Running bool
	// WordWait, if set, words the offer to wait in place of its description, which holds no time.
	WordWait func(*Wait) string
}

// WriteText writes the report for a terminal, in colour if w is one.
func WriteText(w io.Writer, r *Report, options TextOptions) error {
	options.Release = cmp.Or(options.Release, "the release")
	p := &printer{options: options, styles: lipgloss.NewRenderer(w)}
	p.diff(r.Diff)
	p.quota(r.Quota)
	if r.Verdict != Fails { // Where some pods land says little while others cannot.
		p.placements(r.Placements)
	}
	p.cost(r.Cost)
	for _, finding := range r.Findings {
		p.finding(finding)
	}
	for _, thing := range r.Unchecked {
		p.unchecked(thing)
	}
	if len(r.Unchecked) > 0 {
		p.line("")
	}
	p.verdict(r)
	p.wait(r.Wait)
	_, err := io.WriteString(w, p.out.String())
	return err
}

// WriteFindings writes findings that come with no verdict.
func WriteFindings(w io.Writer, findings []Finding) error {
	p := &printer{styles: lipgloss.NewRenderer(w)}
	for _, finding := range findings {
		p.finding(finding)
	}
	_, err := io.WriteString(w, p.out.String())
	return err
}

const (
	red    = lipgloss.Color("1")
	green  = lipgloss.Color("2")
	yellow = lipgloss.Color("3")
	blue   = lipgloss.Color("4")
	cyan   = lipgloss.Color("6")
)

var severityColors = map[Severity]lipgloss.Color{Error: red, Warning: yellow, Note: cyan}

type printer struct {
	out     strings.Builder
	options TextOptions
	styles  *lipgloss.Renderer
}

func (p *printer) line(format string, args ...any) {
	p.out.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

func (p *printer) paint(text string, color lipgloss.Color) string {
	return p.styles.NewStyle().Bold(true).Foreground(color).Render(text)
}

// Plain keeps text from a chart or a cluster from steering the terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (p *printer) unchecked(thing Unchecked) {
	code := ""
	if thing.Code != "" {
		code = "[" + Plain(string(thing.Code)) + "]"
	}
	p.line("%s %s: %s %s", p.paint("not checked:", yellow), Plain(thing.What), Plain(thing.Why), code)
}

func (p *printer) verdict(r *Report) {
	outcomes := map[Verdict]string{Runs: "will run", Fails: "will not run", Unknown: "may run"}
	if p.options.Running {
		outcomes = map[Verdict]string{Runs: "is running", Fails: "is not running properly", Unknown: "may be running"}
	}
	colors := map[Verdict]lipgloss.Color{Runs: green, Fails: red, Unknown: yellow}
	sentence := p.paint(Plain(p.options.Release)+" "+outcomes[r.Verdict], colors[r.Verdict])
	if r.Verdict == Runs && !p.options.Running {
		sentence += ", if its images pull and its processes stay up"
	}
	sentence += tally(r) + "."
	if r.Fix == nil {
		p.line("%s", sentence)
		return
	}
	if r.Fix.Verdict == Unknown {
		p.line("%s This change was checked and leaves no error:", sentence)
	} else {
		p.line("%s This change was checked and runs:", sentence)
	}
	p.line("  %s", Plain(strings.Join(r.Fix.Flags, " ")))
	p.line("  # %s", Plain(r.Fix.Description))
}

func tally(r *Report) string {
	var parts []string
	for _, severity := range []Severity{Error, Warning} {
		if n := r.Count(severity); n > 0 {
			parts = append(parts, Count(n, string(severity)))
		}
	}
	if n := len(r.Unchecked); n > 0 {
		parts = append(parts, Count(n, "thing")+" not checked")
	}
	if len(parts) == 0 {
		return ""
	}
	return ": " + strings.Join(parts, ", ")
}

// Count words an amount of a noun whose plural ends in s: "1 pod", "2 pods".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
