package render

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
func (in *inspection) numberWarnings() []report.Finding {
	findings := in.exponents()
	for _, name := range slices.Sorted(maps.Keys(in.Written)) {
		reported := slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Values[0].Path == name })
		if path, err := values.ParsePath(name); err == nil && !reported {
			findings = append(findings, in.retyped(path, in.Written[name])...)
		}
	}
	return findings
}

func (in *inspection) printed(text string) bool {
	for _, output := range in.first.files {
		if strings.Contains(output, text) {
			return true
		}
	}
	return false
}

// textChange finds a string in which the trial has "written" for "read". Quantities mean the same either way.
func (in *inspection) textChange(path values.Path, trial any, read, written string) *change {
	given := values.Effective{Values: in.effective}.Patch(in.Values, path, trial)
	for _, c := range in.changesBy(variation{values: given}) {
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
func (in *inspection) exponents() []report.Finding {
	var findings []report.Finding
	for path, value := range values.Leaves(in.effective) {
		number, _ := value.(float64)
		if math.Abs(number) < 1e6 || number != math.Trunc(number) || len(findings) >= maxShown {
			continue
		}
		read, digits := fmt.Sprint(number), strconv.FormatFloat(number, 'f', -1, 64)
		if !in.printed(read) && !in.inSecret(read) {
			continue
		}
		if c := in.textChange(path, digits, read, digits); c != nil {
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
func (in *inspection) retyped(path values.Path, written string) []report.Finding {
	value, _ := path.Get(in.Values)
	standard, _ := path.Get(in.defaults())
	_, wantsNumber := standard.(float64)
	read := fmt.Sprint(value)
	word, wantsText := standard.(string)
	if _, isBoolean := value.(bool); isBoolean {
		// Most who write yes or off mean a boolean, unless words are expected or the value ends up as text.
		if slices.Contains([]any{true, false, "true", "false"}, standard) {
			return nil
		}
		wantsText = word != "" || amongWords(path, in.Values)
	} else if wantsNumber && strings.HasPrefix(written, "0.") || !in.printed(read) && !in.inSecret(read) {
		return nil
	}
	finding := report.Finding{
		Code:    "values/retyped",
		Message: fmt.Sprintf("%s has no quotes, so Helm does not keep it as it is written", path),
		Help:    "put it in quotes",
	}
	c := in.textChange(path, written, read, written)
	if c == nil && (!wantsText || in.onlyQuantities(path, written)) {
		return nil
	}
	if (c == nil || c.text("kind") != "Secret") && !values.IsCredential(path) {
		finding.Message = fmt.Sprintf("%s has no quotes, so Helm reads %s as %s", path, written, read)
	}
	return []report.Finding{numberFinding(c, path, finding, read)}
}

// onlyQuantities is true of a value that reaches nothing but requests and limits, where 0.50 is 0.5.
func (in *inspection) onlyQuantities(path values.Path, written string) bool {
	changes := in.changesBy(variation{values: values.Effective{Values: in.effective}.Patch(in.Values, path, written)})
	return len(changes) > 0 && !slices.ContainsFunc(changes, func(c change) bool { return !slices.Contains(c.field, "resources") }) || slices.Contains(path, "resources")
}

// amongWords is true of an entry in a list of strings.
func amongWords(path values.Path, tree map[string]any) bool {
	parent, _ := path.Parent().Get(tree)
	list, _ := parent.([]any)
	return slices.ContainsFunc(list, func(entry any) bool { _, isText := entry.(string); return isText })
}

func numberFinding(c *change, path values.Path, finding report.Finding, read string) report.Finding {
	finding.Severity, finding.Values = report.Warning, naming(path)
	if (c == nil || c.text("kind") != "Secret") && !values.IsCredential(path) {
		finding.Values[0].Label = "becomes " + read
	}
	if c != nil {
		finding.Object, finding.Template = c.object(), &report.Template{File: c.File}
		finding.Notes = []string{fmt.Sprintf("it reaches %s, %s", c.object(), c.fieldName())}
	}
	return finding
}
