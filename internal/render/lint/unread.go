package lint

import (
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/render/reads"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// maxUnread bounds the findings for a file that was written for another chart.
const maxUnread = 20

// unreadKeys reports the keys that no template could read, and whose renaming changes no output.
func (l *linter) unreadKeys(result *Result) {
	if len(l.Values) == 0 {
		return
	}
	analysis, defaults := l.Reads().Expanding(reads.Expandable(l.Values)), l.Defaults()
	paths := slices.DeleteFunc(analysis.Unread(l.Values, defaults), func(path values.Path) bool {
		return l.Incidental[path.String()] || restates(path, l.Values, defaults)
	})
	if paths = l.confirmUnread(paths); len(paths) == 0 {
		return
	}
	known := knownPaths(analysis, defaults, l.Effective)
	for _, path := range paths[:min(len(paths), maxUnread)] {
		value, _ := path.Get(l.Values)
		guess := known.guess(path, value)
		result.Findings = append(result.Findings, unreadKey(path, guess))
		for _, move := range guess.moves {
			if taken, _ := move.to.Get(l.Values); taken == nil || isMap(taken) {
				result.Moves = append(result.Moves, [2]string{move.from.String(), move.to.String()})
			}
		}
	}
	if more := len(paths) - maxUnread; more > 0 {
		last := &result.Findings[len(result.Findings)-1]
		last.Notes = append(last.Notes, fmt.Sprintf("%d more unread keys are not shown", more))
	}
}

// restates is true of a file that began as a copy of the chart's own: what it leaves as it was asks for nothing.
func restates(path values.Path, given, defaults map[string]any) bool {
	value, _ := path.Get(given)
	chartDefault, declared := path.Get(defaults)
	return declared && values.Equal(value, chartDefault)
}

func isMap(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

// confirmUnread halves the suspects until renaming a set of them leaves the output as it was.
// If the chart does not render, the analysis stands alone: a misspelt key may be the reason.
func (l *linter) confirmUnread(paths []values.Path) []values.Path {
	if len(paths) == 0 || l.First == nil {
		return paths
	}
	renamed := l.Values
	for _, path := range paths {
		// Removing a key could empty its map, which a template can notice without reading the key.
		value, _ := path.Get(renamed)
		renamed = path[:len(path)-1].Child(fmt.Sprint(path[len(path)-1], "-renamed")).With(path.Without(renamed), value)
	}
	switch {
	case l.unchangedBy(Trial{Values: renamed}):
		return paths
	case len(paths) == 1:
		return nil
	}
	return slices.Concat(l.confirmUnread(paths[:len(paths)/2]), l.confirmUnread(paths[len(paths)/2:]))
}

func unreadKey(path values.Path, g guess) report.Finding {
	finding := report.Finding{
		Code: "values/unread", Severity: report.Warning,
		Message: fmt.Sprintf("the chart never reads %s", path),
		Values:  []report.Value{{Path: path.String(), Label: "this has no effect"}},
		Help:    "remove it, or look for the right key in the chart's values.yaml",
	}
	if len(g.meant) > 0 {
		finding.Help = fmt.Sprintf("did you mean %s?", joinPaths(g.meant[:min(len(g.meant), maxShown)], " or "))
	}
	if g.advice != "" {
		finding.Help = g.advice
	}
	return finding
}
