package fault

import (
	"regexp"
	"strings"
)

// goType is a type as Go prints it, such as *v1.Pod or map[string]interface {}.
const goType = `(?:[*\[\]]|map\[(?:\w+|interface \{\})\])*(?:interface \{\}|struct \{[^}]*\}|\w+(?:\.\w+)?)`

// typeFailures get the parts of a match.
var typeFailures = []struct {
	pattern *regexp.Regexp
	words   func(parts []string) string
}{
	{regexp.MustCompile(`(?:error (?:unmarshaling JSON|converting YAML to JSON|reading yaml document): |cannot unmarshal yaml document: |while decoding JSON: |yaml: unmarshal errors:\s+)+`), func([]string) string { return "" }},
	{regexp.MustCompile(`(?:json: )?cannot unmarshal (\w+)[^;\n]*? into Go (?:struct field \w*\.(\S+)|value) of type (` + goType + `)`), func(p []string) string {
		return strings.TrimLeft(p[2]+" ", " ") + mismatch(p[2] != "", p[1], p[3])
	}},
	{regexp.MustCompile("cannot unmarshal !!(\\w+)(?: `[^`]*`)? into (" + goType + `)`), func(p []string) string { return mismatch(false, p[1], p[2]) }},
	{regexp.MustCompile(`(?:yaml: )?(?:invalid map key: |unsupported map key of type: ).*`), func([]string) string {
		return "a key is a map or a list; text that begins with { or [ needs quotes"
	}},
	{regexp.MustCompile(`map: map\[.*\] does not contain declared merge key: (\w+)`), func(p []string) string { return "an entry of a list has no " + p[1] }},
	{regexp.MustCompile(`field (\S+) not found in type ` + goType), func(p []string) string { return "there is no field " + p[1] }},
	{regexp.MustCompile(`(?:Helm says: )?nil pointer evaluating ` + goType + `\.(\w+)`), func(p []string) string { return "what should hold " + p[1] + " is not set" }},
	{regexp.MustCompile(`can't evaluate field (\w+) in type ` + goType), func(p []string) string { return "what should hold " + p[1] + " is not a map that has it" }},
	{regexp.MustCompile(`wrong type for value; expected (` + goType + `); got (` + goType + `)`), func(p []string) string { return mismatch(false, p[2], p[1]) }},
	// A chart's own message may begin with the same words.
	{regexp.MustCompile(`(?m)invalid value; expected (string|bool|u?int\d*|float\d+|(?:\[\]|map\[)\S+(?: \{\})?)$`), func(p []string) string { return mismatch(false, "", p[1]) }},
	{regexp.MustCompile(`interface conversion: interface \{\} is (` + goType + `), not (` + goType + `)`), func(p []string) string { return mismatch(false, p[1], p[2]) }},
	{regexp.MustCompile(`(incompatible types for comparison): (` + goType + `) and (` + goType + `)`), func(p []string) string {
		return p[1] + ": " + kindOf(p[2]) + " and " + kindOf(p[3])
	}},
	{regexp.MustCompile(`(range can't iterate over) (?:map\[|\[).*`), func(p []string) string { return p[1] + " this value" }},
	{regexp.MustCompile(`(?:\[\]|map\[(?:string|interface \{\})\])+(?:interface \{\}|string)|interface \{\}`), func(p []string) string { return kindOf(p[0]) }},
}

func rewordTypes(text string) string {
	for _, f := range typeFailures {
		text = f.pattern.ReplaceAllStringFunc(text, func(found string) string { return f.words(f.pattern.FindStringSubmatch(found)) })
	}
	return text
}

func mismatch(named bool, got, wanted string) string {
	if named {
		return "must be " + kindOf(wanted) + ", not " + kindOf(got)
	}
	return "found " + kindOf(got) + " where " + kindOf(wanted) + " is needed"
}

// kindOf words a type of Go, JSON or YAML.
func kindOf(name string) string {
	switch name = strings.TrimLeft(name, "*"); {
	case name == "", name == "nil", name == "null":
		return "nothing"
	case name == "interface {}":
		return "a value"
	case name == "array", name == "seq", strings.HasPrefix(name, "[]"):
		return "a list"
	case name == "string", name == "str":
		return "a string"
	case name == "bool":
		return "a boolean"
	case name == "number", strings.HasPrefix(name, "float"):
		return "a number"
	case strings.HasPrefix(name, "int") && !strings.Contains(name, "."), strings.HasPrefix(name, "uint"):
		return "an integer"
	case name == "object", strings.HasPrefix(name, "map"):
		return "a map"
	}
	return "another kind of value"
}
