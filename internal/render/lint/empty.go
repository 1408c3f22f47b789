package lint

import (
	"fmt"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// emptyValues reports the two ways in which writing nothing does the opposite of what it seems to:
// {} leaves the chart's defaults in place, and a key with nothing after it removes them.
func (l *linter) emptyValues() []report.Finding {
	var findings []report.Finding
	for path, value := range values.Settings(l.Values) {
		chartDefault, _ := path.Get(l.Defaults())
		table, _ := chartDefault.(map[string]any)
		if len(table) == 0 || !isMap(value) && (value != nil || !l.Blank[path.String()]) {
			continue
		}
		other, label := any(nil), "this changes nothing"
		message, help := "%s: {} keeps the chart's defaults, since Helm merges maps", "write null to remove them"
		if value == nil {
			other, label = map[string]any{}, "this is null"
			message, help = "%s has nothing after it, which removes the chart's defaults", "delete the line to keep them, or write null if you mean it"
		}
		changes := l.changesBy(Trial{Values: path.With(l.Values, other)})
		if len(changes) > 0 {
			finding := changes[0].warning("values/empty", path, label)
			finding.Message, finding.Help = fmt.Sprintf(message, path), help
			finding.Notes = describeChanges("the defaults decide", changes)
			findings = append(findings, finding)
		}
	}
	return findings
}
