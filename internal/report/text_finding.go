package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"
)

// maxExcerpt keeps a one-line JSON file from being printed whole.
const maxExcerpt = 120

func (p *printer) finding(f Finding) {
	color := severityColors[f.Severity]
	p.line("%s: %s", p.paint(fmt.Sprintf("%s[%s]", f.Severity, Plain(string(f.Code))), color), Plain(f.Message))
	width := 2
	for _, value := range f.Values {
		width = max(width, len(strconv.Itoa(value.Line))+1)
	}
	margin := strings.Repeat(" ", width)
	for _, value := range f.Values {
		p.value(value, margin, color)
	}
	if f.Template != nil && (len(f.Values) == 0 || f.Template.Line > 0) {
		p.line("%s%s %s", margin, p.paint("-->", blue), place(f.Template.File, f.Template.Line, 0))
	}
	for _, note := range f.Notes {
		p.remark(margin, "note", note)
	}
	if f.Help != "" {
		p.remark(margin, "help", f.Help)
	}
	if f.CommandLine != "" {
		p.remark(margin, "hint", f.CommandLine)
	}
	p.line("")
}

func (p *printer) remark(margin, kind, text string) {
	indented := strings.ReplaceAll(Plain(text), "\n", "\n"+margin+"         ")
	p.line("%s %s %s: %s", margin, p.paint("=", blue), kind, indented)
}

func (p *printer) value(v Value, margin string, color lipgloss.Color) {
	arrow, bar := margin+p.paint("-->", blue), p.paint("|", blue)
	source, ok := p.sourceLine(v)
	if !ok {
		p.line("%s %s%s", arrow, withoutSource(v), parenthesis(v.Label))
		return
	}
	p.line("%s %s", arrow, place(v.Layer, v.Line, v.Column))
	p.line("%s %s", margin, bar)
	p.line("%s %s %s", p.paint(fmt.Sprintf("%*d", len(margin), v.Line), blue), bar, Plain(string(source)))
	p.line("%s %s %s%s", margin, bar, strings.Repeat(" ", lipgloss.Width(string(source[:max(v.Column-1, 0)]))), p.paint(strings.TrimSpace("^ "+Plain(v.Label)), color))
	p.line("%s %s", margin, bar)
}

func withoutSource(v Value) string {
	at := place(v.Layer, v.Line, v.Column)
	switch {
	case v.Layer == "":
		return Plain(v.Path) + " is not set"
	case v.Path == "":
		return at
	case v.Value == nil:
		return at + ": " + Plain(v.Path)
	}
	return at + ": " + Plain(v.Path) + " = " + brief(v.Value)
}

// sourceLine withholds a line that may show a secret: the value's own, or another beside it in flow style.
// Of a finding that gives no value, it shows only the key.
func (p *printer) sourceLine(v Value) ([]rune, bool) {
	lines := strings.Split(string(p.options.Sources[v.Layer]), "\n")
	if v.Line < 1 || v.Line > len(lines) || v.Value == Hidden {
		return nil, false
	}
	line := strings.ReplaceAll(strings.TrimRight(lines[v.Line-1], "\r"), "\t", " ")
	source := []rune(line)
	if start := min(max(v.Column-1, 0), len(source)); v.Value == nil && !isNull(string(source[start:])) {
		colon := slices.Index(source[start:], ':')
		if colon < 0 {
			return nil, false
		}
		source = source[:start+colon+1]
	}
	return source, line != "" && !strings.Contains(line, ",") && len(source) <= maxExcerpt && v.Column <= len(source)+1
}

func isNull(text string) bool { return text == "" || text == "null" || text == "~" }

func place(file string, line, column int) string {
	file = Plain(file)
	for _, n := range []int{line, column} {
		if n == 0 {
			break
		}
		file += ":" + strconv.Itoa(n)
	}
	return file
}

func brief(value any) string {
	if value == Hidden {
		return Hidden
	}
	text, err := json.Marshal(value)
	if err != nil {
		return "…"
	}
	if runes := []rune(string(text)); len(runes) > maxExcerpt {
		return string(runes[:maxExcerpt]) + "…"
	}
	return string(text)
}

func parenthesis(label string) string {
	if label == "" {
		return ""
	}
	return " (" + Plain(label) + ")"
}
