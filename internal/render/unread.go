package render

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
func (in *inspection) unreadKeys(w *warnings) {
	if len(in.Values) == 0 {
		return
	}
	analysis, defaults := in.readers().Expanding(reads.Expandable(in.Values)), in.defaults()
	paths := slices.DeleteFunc(analysis.Unread(in.Values, defaults), func(path values.Path) bool {
		return in.Incidental[path.String()] || restates(path, in.Values, defaults)
	})
	if paths = in.confirmUnread(paths); len(paths) == 0 {
		return
	}
	known := knownPaths(analysis, defaults, in.effective)
	for _, path := range paths[:min(len(paths), maxUnread)] {
		value, _ := path.Get(in.Values)
		guess := known.guess(path, value)
		w.Findings = append(w.Findings, unreadKey(path, guess))
		for _, move := range guess.moves {
			if taken, _ := move.To.Get(in.Values); taken == nil || isMap(taken) {
				w.Moves = append(w.Moves, [2]string{move.From.String(), move.To.String()})
			}
		}
	}
	if more := len(paths) - maxUnread; more > 0 {
		last := &w.Findings[len(w.Findings)-1]
		last.Notes = append(last.Notes, fmt.Sprintf("%d more unread keys are not shown", more))
	}
}

// restates is true of a file that began as a copy of the chart's own: what it leaves as it was asks for nothing.
func restates(path values.Path, given, defaults map[string]any) bool {
	value, _ := path.Get(given)
	standard, declared := path.Get(defaults)
	return declared && values.Equal(value, standard)
}

func isMap(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

// confirmUnread halves the suspects until renaming a set of them leaves the output as it was.
// If the chart does not render, the analysis stands alone: a misspelt key may be the reason.
func (in *inspection) confirmUnread(paths []values.Path) []values.Path {
	if len(paths) == 0 || in.first == nil {
		return paths
	}
	renamed := in.Values
	for _, path := range paths {
		// Removing a key could empty its map, which a template can notice without reading the key.
		value, _ := path.Get(renamed)
		renamed = path[:len(path)-1].Child(fmt.Sprint(path[len(path)-1], "-renamed")).With(path.Without(renamed), value)
	}
	switch {
	case in.unchangedBy(variation{values: renamed}):
		return paths
	case len(paths) == 1:
		return nil
	}
	return slices.Concat(in.confirmUnread(paths[:len(paths)/2]), in.confirmUnread(paths[len(paths)/2:]))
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
