package lint

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// misprints reports values of the user's that reach a string in Go's own notation, as %!s(float64=1.5) or [a b].
func (l *linter) misprints() []report.Finding {
	var findings []report.Finding
	garbled := l.printed("%!")
	for path, value := range values.Settings(l.Values) {
		printed := ""
		switch value.(type) {
		case []any:
			if chartDefault, _ := path.Get(l.Defaults()); reflect.TypeOf(chartDefault) == reflect.TypeFor[string]() {
				printed = fmt.Sprint(value)
			}
		case float64, int64, bool, string:
			if garbled {
				printed = fmt.Sprintf("(%T=%v)", value, value)
			}
		}
		if len(printed) <= len("[]") || !l.printed(printed) {
			continue
		}
		if c := l.fieldContaining(printed); c != nil && len(findings) < maxShown {
			findings = append(findings, misprint(*c, path, printed))
		}
	}
	return findings
}

// fieldContaining finds a string of the output that holds text.
func (l *linter) fieldContaining(text string) *change {
	for _, o := range l.Objects {
		for field, value := range values.Leaves(o.Content) {
			if content, _ := value.(string); strings.Contains(content, text) {
				return &change{Object: o, field: field, before: content}
			}
		}
	}
	return nil
}

func misprint(c change, path values.Path, printed string) report.Finding {
	finding := c.warning("values/misprinted", path, "the chart expects a string")
	finding.Message = fmt.Sprintf("%s is not of the type that the chart expects, and comes out garbled in %s", path, c.object())
	finding.Help = "give it as one string, in quotes"
	if strings.Contains(c.before.(string), "%!d"+printed) {
		finding.Values[0].Label = "the chart expects an integer"
		finding.Help = "have the chart pass it through int: every number reaches a template as a float"
		finding.CommandLine = "only --set on Helm's own command line gives an integer"
	}
	return finding
}
