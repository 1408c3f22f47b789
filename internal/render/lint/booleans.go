package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// quotedBooleans reports the string "false" where the chart has a boolean, or tests a key that it does not declare. To a template, any string is true.
func (l *linter) quotedBooleans() []report.Finding {
	var findings []report.Finding
	for path, value := range values.Settings(l.Values) {
		if text, _ := value.(string); !strings.EqualFold(text, "false") {
			continue
		}
		if chartDefault, _ := path.Get(l.Defaults()); chartDefault != true && chartDefault != false && (chartDefault != nil || !l.Reads().Names(path)) {
			continue
		}
		// Where the value is only printed, the quotes make no difference that matters.
		changes := slices.DeleteFunc(l.changesBy(Trial{Values: path.With(l.Values, false)}), func(c change) bool {
			return strings.ReplaceAll(fmt.Sprint(c.before), `"`, "") == strings.ReplaceAll(fmt.Sprint(c.after), `"`, "")
		})
		if len(changes) > 0 {
			findings = append(findings, report.Finding{
				Code: "values/quoted-boolean", Severity: report.Warning,
				Message: fmt.Sprintf("%s is a string, which the chart takes for true", path),
				Values:  values.Naming(path),
				Notes:   describeChanges("with the boolean false, this would differ", changes),
				Help:    "write false without quotes", CommandLine: "use --set and not --set-string",
			})
		}
	}
	return findings
}
