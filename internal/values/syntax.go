package values

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/berth-sh/berth/internal/report"
)

const (
	maxQuoted = 2000
	// oddGap is a colon and a non-breaking space, which does not end a key.
	oddGap = ":\u00a0"
)

// Clip cuts a quoted error to 2,000 characters. It keeps both ends, since the cause comes last.
func Clip(text string) string {
	if utf8.RuneCountInString(text) <= maxQuoted {
		return text
	}
	const gap, half = " […] ", maxQuoted/2 - 3
	head := []rune(text[:min(len(text), half*utf8.UTFMax)])
	tail := []rune(text[max(0, len(text)-half*utf8.UTFMax):])
	return string(head[:half]) + gap + string(tail[len(tail)-half:])
}

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func syntaxError(name, text string, err error) []report.Finding {
	line, reason := 0, err.Error()
	if match := yamlError.FindStringSubmatch(reason); match != nil {
		line, _ = strconv.Atoi(match[1])
		reason = match[2]
	}
	if line == 0 && !strings.Contains(reason, "anchor") && !strings.Contains(reason, "control characters") {
		line = 1 // The parser counts from 0, and takes that for no line.
	}
	if bad := firstLine(text, 1, func(line string) bool { return !utf8.ValidString(line) }); bad > 0 {
		return invalid(name, bad, "it is neither UTF-8, nor UTF-16 with a byte order mark")
	}
	if blamed := badIndent(name, text, line); blamed != nil {
		return blamed
	}
	return invalid(name, line, reason)
}

// badIndent blames the indentation if the text parses further without its tabs and odd spaces.
func badIndent(name, text string, errorLine int) []report.Finding {
	var mended strings.Builder
	for line := range strings.Lines(text) {
		indent := indentOf(line)
		mended.WriteString(strings.Repeat(" ", utf8.RuneCountInString(indent)) + strings.ReplaceAll(line[len(indent):], oddGap, ": "))
	}
	_, before := parseDocuments(text)
	if _, after := parseDocuments(mended.String()); after != nil && after.Error() == before.Error() {
		return nil
	}
	// A tab is text inside a block scalar, so look from the parser's line first. It may be one too far.
	for _, from := range []int{errorLine - 1, 1} {
		var indent string
		line := firstLine(text, from, func(line string) bool {
			indent = strings.Trim(indentOf(line), " ")
			return indent != "" || strings.Contains(line, oddGap)
		})
		if line > 0 {
			return []report.Finding{indentFinding(name, line, indent, report.Error)}
		}
	}
	return nil
}

func indentOf(line string) string {
	return line[:len(line)-len(strings.TrimLeftFunc(line, isBlank))]
}

func isBlank(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) }

func firstLine(text string, from int, matches func(string) bool) int {
	number := 0
	for line := range strings.Lines(text) {
		if number++; number >= from && matches(line) {
			return number
		}
	}
	return 0
}

func indentFinding(name string, line int, indent string, severity report.Severity) report.Finding {
	what := "non-breaking spaces"
	if strings.Contains(indent, "\t") {
		what = "tabs"
	}
	return report.Finding{
		Code: "values/indentation", Severity: severity,
		Message: fmt.Sprintf("line %d of %s has %s where YAML needs plain spaces", line, name, what),
		Values:  []report.Value{{Layer: name, Line: line, Column: 1}},
		Help:    "replace them with plain spaces",
	}
}

func refusedByHelm(name, text string, documents []*yaml.Node, err error) []report.Finding {
	for _, document := range documents {
		if document.Kind == yaml.MappingNode || document.Tag == "!!null" {
			continue
		}
		if line := firstLine(text, document.Line, func(line string) bool { return strings.Contains(line, oddGap) }); line > 0 {
			return []report.Finding{indentFinding(name, line, "\u00a0", report.Error)}
		}
		return invalid(name, document.Line, "values must be a map of keys, not a list or a single value")
	}
	return invalid(name, 0, err.Error())
}

func invalid(name string, line int, reason string) []report.Finding {
	finding := report.Finding{
		Code: "values/invalid", Severity: report.Error,
		Message: Clip(fmt.Sprintf("%s cannot be read: %s", name, reason)),
	}
	if line > 0 {
		finding.Message = Clip(fmt.Sprintf("%s cannot be read at line %d: %s", name, line, reason))
		finding.Values = []report.Value{{Layer: name, Line: line, Column: 1}}
	}
	return []report.Finding{finding}
}
