package values

import (
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/textfile"
)

const maxQuoted = 2000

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

// unreadable reports a fault of a values file as an error.
func unreadable(name string, fault textfile.Fault) []report.Finding {
	finding := report.Finding{Code: "values/invalid", Severity: report.Error, Message: Clip(fault.In(name))}
	if fault.Layout != "" {
		finding.Code, finding.Help = "values/indentation", "replace them with plain spaces"
	}
	if fault.Line > 0 {
		finding.Values = []report.Value{{Layer: name, Line: fault.Line, Column: 1}}
	}
	return []report.Finding{finding}
}

func invalid(name string, line int, reason string) []report.Finding {
	return unreadable(name, textfile.Fault{Line: line, Reason: reason})
}

// refusedByHelm explains why Helm refuses a file that is valid YAML.
func refusedByHelm(text []byte, documents []*yaml.Node, err error) textfile.Fault {
	for _, document := range documents {
		if document.Kind == yaml.MappingNode || document.Tag == "!!null" {
			continue
		}
		if textfile.HasNonBreakingLayout(document.Value) {
			return textfile.Fault{Line: textfile.FindLine(text, document.Line, textfile.HasNonBreakingLayout), Layout: textfile.NonBreakingSpaces}
		}
		return textfile.Fault{Line: document.Line, Reason: "values must be a map of keys, not a list or a single value"}
	}
	return textfile.Fault{Reason: err.Error()}
}
