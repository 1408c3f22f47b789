package values

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/berth-sh/berth/internal/report"
)

// Flags are Helm's values flags. Helm's own values.Options converts to this type.
type Flags struct {
	ValueFiles    []string // -f, --values
	StringValues  []string // --set-string
	Values        []string // --set
	FileValues    []string // --set-file
	JSONValues    []string // --set-json
	LiteralValues []string // --set-literal
}

// Load stacks the flags in Helm's order, which is by kind and not by place on the command line.
// What is wrong inside a file is a finding; a flag or file that cannot be read is an error.
func (f Flags) Load(read func(name string) ([]byte, error)) (Stack, []report.Finding, error) {
	var stack Stack
	var findings []report.Finding
	for _, name := range f.ValueFiles {
		data, err := read(name)
		if err != nil {
			return Stack{}, nil, err
		}
		layer, found := Parse(name, data)
		stack, findings = stack.With(layer), append(findings, found...)
	}
	for _, kind := range []struct {
		flag  string
		texts []string
		parse flagParser
	}{
		{"--set-json", f.JSONValues, strvals.ParseJSON},
		{"--set", f.Values, strvals.ParseInto},
		{"--set-string", f.StringValues, strvals.ParseIntoString},
		{"--set-file", f.FileValues, fileParser(read)},
		{"--set-literal", f.LiteralValues, strvals.ParseLiteralInto},
	} {
		for _, text := range kind.texts {
			var err error
			if stack, err = stack.withFlag(kind.flag, text, kind.parse); err != nil {
				return Stack{}, nil, fmt.Errorf("%s: %w", kind.flag, err)
			}
		}
	}
	return stack, slices.Concat(findings, stack.replacedLists(), stack.placeholders(report.Warning)), nil
}

type flagParser func(text string, into map[string]any) error

// fileParser reads each file once, since standard input cannot be read twice.
func fileParser(read func(string) ([]byte, error)) flagParser {
	contents := map[string]string{}
	return func(text string, into map[string]any) error {
		return strvals.ParseIntoFile(text, into, func(runes []rune) (any, error) {
			name := string(runes)
			if _, known := contents[name]; !known {
				data, err := read(name)
				if err != nil {
					return nil, err
				}
				contents[name] = string(data)
			}
			return contents[name], nil
		})
	}
}

func (s Stack) withFlag(flag, text string, parse flagParser) (Stack, error) {
	if flag == "--set-json" && strings.HasPrefix(strings.TrimSpace(text), "{") {
		tree, err := FromJSON([]byte(text))
		return s.With(NewLayer(flag, tree)), err
	}
	// Once over the values so far for the result, and once alone to learn what the flag sets.
	merged, own := Clone(s.merged), map[string]any{}
	if err := parse(text, merged); err != nil {
		return s, err
	}
	if err := parse(text, own); err != nil {
		return s, err
	}
	key, _, _ := strings.Cut(text, "=")
	edits := strings.Contains(key, "[") || flag != "--set-json" && strings.Contains(text, "]")
	return s.push(&Layer{Name: flag, Values: own, edits: edits}, merged), nil
}
