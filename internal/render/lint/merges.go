package lint

import (
	"fmt"
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/render/merges"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// mergeWarnings reports the suspected calls without whose harm the output would differ.
func (l *linter) mergeWarnings() []report.Finding {
	var findings []report.Finding
	var groups [][]merges.Suspicion
	for _, s := range l.First.Merges {
		// Calls that change one map are one cause.
		same := slices.IndexFunc(groups, func(g []merges.Suspicion) bool { return sameMap(g[0], s) })
		switch {
		case s.Kind == merges.Cycle:
			findings = append(findings, SelfMerge(s))
		case s.Kind == merges.Loss && len(l.lostPaths(s)) == 0:
		case same >= 0:
			groups[same] = append(groups[same], s)
		default:
			groups = append(groups, []merges.Suspicion{s})
		}
	}
	if len(groups) > 1 && l.unchangedBy(Trial{Correct: slices.Concat(groups...)}) {
		return findings
	}
	for _, group := range groups {
		trial := l.Render(Trial{Correct: group})
		switch changes := l.changes(l.First, trial); {
		case len(changes) == 0:
		case group[0].Kind == merges.Loss:
			findings = append(findings, l.lostValues(group[0], changes))
		case trial.Random.count() > l.First.Random.count():
			// The map keeps a generated password or key, so that every file gets the same one.
		default:
			findings = append(findings, sharedMap(group, changes))
		}
	}
	return findings
}

func sameMap(a, b merges.Suspicion) bool {
	if a.Kind != merges.Leak || b.Kind != merges.Leak {
		return false
	} else if len(a.Path) == 0 || len(b.Path) == 0 {
		return len(a.Path) == len(b.Path) && a.Target == b.Target
	}
	return a.Path.HasPrefix(b.Path) || b.Path.HasPrefix(a.Path)
}

func sharedMap(group []merges.Suspicion, changes []change) report.Finding {
	s := group[0]
	finding := report.Finding{
		Code: "template/shared-map", Severity: report.Warning,
		Object:   changes[0].object(),
		Template: &report.Template{File: s.File, Line: s.Line},
		Notes:    describeChanges("on a copy, this would differ", changes),
		Help:     fmt.Sprintf("work on a copy, as in %s (deepCopy %s) …", s.Function, s.Target),
	}
	name := s.Target
	if len(s.Path) > 0 {
		name, finding.Values = s.Path.String(), values.Naming(s.Path)
	}
	if s.InPlace || s.Target == "dict" {
		finding.Help = fmt.Sprintf("take a deepCopy of %s for each use, and give that to %s", name, s.Function)
	}
	finding.Message = fmt.Sprintf("%s in %s changes the shared map %s, so %s inherits settings that were meant for something else",
		s.Function, s.File, name, finding.Object)
	for _, other := range group[1:min(len(group), maxShown)] {
		finding.Notes = append(finding.Notes, fmt.Sprintf("%s at %s:%d changes it too", other.Function, other.File, other.Line))
	}
	return finding
}

// lostPaths finds the values that a merge replaced. It may have been given a copy, so they go by key and value.
func (l *linter) lostPaths(s merges.Suspicion) []values.Path {
	var paths []values.Path
	for _, name := range slices.Sorted(maps.Keys(s.Lost)) {
		within, _ := values.ParsePath(name)
		for _, tree := range []map[string]any{l.Values, l.Effective} {
			before := len(paths)
			for path, value := range values.Leaves(tree) {
				if path.HasSuffix(within) && values.Equal(value, s.Lost[name]) {
					paths = append(paths, path)
				}
			}
			if len(paths) > before {
				break
			}
		}
	}
	return paths[:min(len(paths), maxShown)]
}

func (l *linter) lostValues(s merges.Suspicion, changes []change) report.Finding {
	paths := l.lostPaths(s)
	return report.Finding{
		Code: "template/merge-loses-value", Severity: report.Warning,
		Message:  fmt.Sprintf("%s in %s takes false and 0 for unset, so it ignores %s", s.Function, s.File, joinPaths(paths, ", ")),
		Object:   changes[0].object(),
		Template: &report.Template{File: s.File, Line: s.Line},
		Values:   values.Naming(paths...),
		Notes:    describeChanges("with them kept, this would differ", changes),
		Help:     "use mergeOverwrite (deepCopy DEFAULTS) SETTINGS in the chart, or change the default that takes their place",
	}
}

// SelfMerge warns of a merge that makes a value contain itself.
func SelfMerge(s merges.Suspicion) report.Finding {
	finding := report.Finding{
		Code: "template/self-merge", Severity: report.Warning,
		Message:  fmt.Sprintf("%s makes %s contain itself", s.Function, s.Target),
		Template: &report.Template{File: s.File, Line: s.Line},
		Notes:    []string{"toYaml prints nothing for such a value, and printing it in another way crashes Helm"},
		Help:     fmt.Sprintf("remove this %s first, and pass what is needed in a dict: deepCopy of such a value hangs Helm", s.Function),
	}
	if len(s.Path) > 0 {
		finding.Values = values.Naming(s.Path)
	}
	return finding
}
