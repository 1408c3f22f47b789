package lint

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// numberWarnings reports numbers that reach a string in another form than they were written in.
func (l *linter) numberWarnings() []report.Finding {
	findings := l.exponents()
	for _, name := range slices.Sorted(maps.Keys(l.Written)) {
		reported := slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Values[0].Path == name })
		if path, err := values.ParsePath(name); err == nil && !reported {
			findings = append(findings, l.retyped(path, l.Written[name])...)
		}
	}
	return findings
}

func (l *linter) printed(text string) bool {
	for _, output := range l.First.Files {
		if strings.Contains(output, text) {
			return true
		}
	}
	return false
}

// textChange finds a string in which the trial has "written" for "read". Quantities mean the same either way.
func (l *linter) textChange(path values.Path, trial any, read, written string) *change {
	given := values.Effective{Values: l.Effective}.Patch(l.Values, path, trial)
	for _, c := range l.changesBy(Trial{Values: given}) {
		before, isText := c.before.(string)
		after, _ := c.after.(string)
		if c.text("kind") == "Secret" && c.field[0] == "data" {
			before, after = decodeBase64(before), decodeBase64(after)
		}
		if isText && !slices.Contains(c.field, "resources") && strings.Contains(before, read) && strings.Contains(after, written) &&
			!strings.Contains(after, `"`+written+`"`) {
			return &c
		}
	}
	return nil
}

// exponents finds whole numbers from a million up, which templates print as 1e+06.
func (l *linter) exponents() []report.Finding {
	var findings []report.Finding
	for path, value := range values.Leaves(l.Effective) {
		number, _ := value.(float64)
		if math.Abs(number) < 1e6 || number != math.Trunc(number) || len(findings) >= maxShown {
			continue
		}
		read, digits := fmt.Sprint(number), strconv.FormatFloat(number, 'f', -1, 64)
		if !l.printed(read) && !l.inSecret(read) {
			continue
		}
		if c := l.textChange(path, digits, read, digits); c != nil {
			findings = append(findings, numberFinding(c, path, report.Finding{
				Code:    "values/large-number",
				Message: fmt.Sprintf("%s is printed with an exponent in %s, not as a whole number", path, c.object()),
				Help:    "put it in quotes, or have the chart pass it through int64",
			}, read))
		}
	}
	return findings
}

// retyped judges a value such as 1.10, which was written as text and read as a number.
func (l *linter) retyped(path values.Path, written string) []report.Finding {
	value, _ := path.Get(l.Values)
	chartDefault, _ := path.Get(l.Defaults())
	_, wantsNumber := chartDefault.(float64)
	read := fmt.Sprint(value)
	word, wantsText := chartDefault.(string)
	if _, isBoolean := value.(bool); isBoolean {
		// Most who write yes or off mean a boolean, unless words are expected or the value ends up as text.
		if slices.Contains([]any{true, false, "true", "false"}, chartDefault) {
			return nil
		}
		wantsText = word != "" || amongWords(path, l.Values)
	} else if wantsNumber && strings.HasPrefix(written, "0.") || !l.printed(read) && !l.inSecret(read) {
		return nil
	}
	finding := report.Finding{
		Code:    "values/retyped",
		Message: fmt.Sprintf("%s has no quotes, so Helm does not keep it as it is written", path),
		Help:    "put it in quotes",
	}
	c := l.textChange(path, written, read, written)
	if c == nil && (!wantsText || l.onlyQuantities(path, written)) {
		return nil
	}
	if (c == nil || c.text("kind") != "Secret") && !values.IsCredential(path) {
		finding.Message = fmt.Sprintf("%s has no quotes, so Helm reads %s as %s", path, written, read)
	}
	return []report.Finding{numberFinding(c, path, finding, read)}
}

// onlyQuantities is true of a value that reaches nothing but requests and limits, where 0.50 is 0.5.
func (l *linter) onlyQuantities(path values.Path, written string) bool {
	changes := l.changesBy(Trial{Values: values.Effective{Values: l.Effective}.Patch(l.Values, path, written)})
	return len(changes) > 0 && !slices.ContainsFunc(changes, func(c change) bool { return !slices.Contains(c.field, "resources") }) || slices.Contains(path, "resources")
}

// amongWords is true of an entry in a list of strings.
func amongWords(path values.Path, tree map[string]any) bool {
	parent, _ := path.Parent().Get(tree)
	list, _ := parent.([]any)
	return slices.ContainsFunc(list, func(entry any) bool { _, isText := entry.(string); return isText })
}

func numberFinding(c *change, path values.Path, finding report.Finding, read string) report.Finding {
	finding.Severity, finding.Values = report.Warning, values.Naming(path)
	if (c == nil || c.text("kind") != "Secret") && !values.IsCredential(path) {
		finding.Values[0].Label = "becomes " + read
	}
	if c != nil {
		finding.Object, finding.Template = c.object(), &report.Template{File: c.File}
		finding.Notes = []string{fmt.Sprintf("it reaches %s, %s", c.object(), c.fieldName())}
	}
	return finding
}
