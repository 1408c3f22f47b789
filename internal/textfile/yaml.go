package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Documents gives the top node of each YAML document, as far as it could read.
func Documents(text []byte) (documents []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, err
		}
		documents = append(documents, document.Content...)
	}
}

// What a line can be laid out with in place of plain spaces.
const (
	Tabs              = "tabs"
	NonBreakingSpaces = "non-breaking spaces"
)

// Fault is a place at which YAML cannot be read as it was meant.
type Fault struct {
	// Line is 0 if the parser does not tell it.
	Line int
	// Layout is Tabs or NonBreakingSpaces if those are at fault. If not, Reason says what is.
	Layout, Reason string
}

// In describes the fault in the file of that name.
func (f Fault) In(name string) string {
	switch {
	case f.Layout != "":
		return fmt.Sprintf("line %d of %s has %s where YAML needs plain spaces", f.Line, name, f.Layout)
	case f.Line > 0:
		return fmt.Sprintf("%s cannot be read at line %d: %s", name, f.Line, f.Reason)
	}
	return fmt.Sprintf("%s cannot be read: %s", name, f.Reason)
}

var (
	yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	tabIndent = regexp.MustCompile(`^ *\t`)
	// YAML takes a non-breaking space for a letter, so one in an indent or after a colon becomes part of the text.
	nonBreakingLayout = regexp.MustCompile(`^ *[^ \P{Zs}]|:\x{00A0}`)
)

// HasNonBreakingLayout reports whether a line, or a plain scalar, has non-breaking spaces that were meant as layout.
func HasNonBreakingLayout(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) && nonBreakingLayout.MatchString(text)
}

// Explain turns an error of Documents into a Fault. The parser's line may be that of the
// enclosing node, or the one after the cause.
func Explain(text []byte, err error) Fault {
	fault := Fault{Reason: err.Error()}
	if match := yamlError.FindStringSubmatch(fault.Reason); match != nil {
		fault.Line, _ = strconv.Atoi(match[1])
		fault.Reason = match[2]
	}
	if fault.Line == 0 && !strings.Contains(fault.Reason, "anchor") && !strings.Contains(fault.Reason, "control characters") {
		fault.Line = 1 // The parser counts from 0, and takes that for no line.
	}
	if line := FindLine(text, 1, func(line string) bool { return !utf8.ValidString(line) }); line > 0 {
		return Fault{Line: line, Reason: "it is neither UTF-8, nor UTF-16 with a byte order mark"}
	}
	line := FindLine(text, fault.Line, tabIndent.MatchString)
	if line > 0 && (strings.Contains(fault.Reason, "tab character") || strings.Contains(fault.Reason, "cannot start any token") && line == fault.Line) {
		return Fault{Line: line, Layout: Tabs}
	}
	if line := FindLine(text, contentBefore(text, fault.Line), HasNonBreakingLayout); line > 0 {
		return Fault{Line: line, Layout: NonBreakingSpaces}
	}
	return fault
}

// contentBefore is the last line before another that is neither blank nor a comment.
func contentBefore(text []byte, line int) (last int) {
	for i, content := range bytes.SplitN(text, []byte("\n"), line) {
		if content = bytes.TrimSpace(content); i+1 < line && len(content) > 0 && content[0] != '#' {
			last = i + 1
		}
	}
	return last
}

// FindLine gives the number of the first line that matches, starting at line from, or else 0.
func FindLine(text []byte, from int, matches func(line string) bool) int {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number >= from && matches(string(line)) {
			return number
		}
	}
	return 0
}
