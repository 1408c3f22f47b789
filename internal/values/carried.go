package values

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-sh/berth/internal/report"
)

// DroppedCode is that of the warning about earlier values that an upgrade drops.
const DroppedCode report.Code = "values/dropped"

// maxCited bounds the values that one finding lists.
const maxCited = 8

// Dropped lists the earlier revision's values that this upgrade loses without being told to.
func (e Effective) Dropped() []Path {
	from := e.stack.previous
	if from == nil || from.Reuse != ReuseIfNoneGiven {
		return nil
	}
	var paths []Path
	supplied := e.stack.ForHelm()
	for path, old := range Settings(from.Values) {
		if now, _ := path.Get(e.Values); !Equal(now, old) && !covers(supplied, path) && !isTable(old) {
			paths = append(paths, path)
		}
	}
	return paths
}

// covers reports whether the tree sets the path, or puts something other than a map above it.
func covers(tree map[string]any, path Path) bool {
	for length := range path {
		if value, found := path[:length+1].Get(tree); !found || !isTable(value) {
			return found
		}
	}
	return true
}

// Carried warns about earlier values that an upgrade drops or keeps without saying so.
// chartDefaults are those of the chart that is being deployed.
func (e Effective) Carried(chartDefaults map[string]any) []report.Finding {
	from := e.stack.previous
	switch {
	case from == nil || from.Reuse == ResetValues || from.Reuse == ResetThenReuseValues:
		return nil
	case from.Reuse == ReuseValues:
		return e.staleDefaults(chartDefaults)
	case from.kept(e.stack.supplied()):
		return e.keptValues()
	}
	return e.droppedValues()
}

func (e Effective) droppedValues() []report.Finding {
	paths := e.Dropped()
	if len(paths) == 0 {
		return nil
	}
	layer := e.stack.previous.layer()
	return []report.Finding{{
		Code: DroppedCode, Severity: report.Warning,
		Message: fmt.Sprintf("this upgrade drops %s, which %s set", listed(paths), layer.Name),
		Values:  citeAll(paths, func(path Path) report.Value { return layer.cite(path, "no longer set") }),
		Notes:   []string{"once an upgrade gives any value, Helm forgets all the earlier ones"},
		Help:    "give them again or add --reset-then-reuse-values; if you mean to drop them, add --reset-values",
	}}
}

// Forgotten warns of the values that the user gave to an earlier revision and does not give now. It is for a
// server, where each upgrade replaces them all. It names them and shows none, since they may be secret.
func (e Effective) Forgotten(revision int, earlier map[string]any) []report.Finding {
	var paths []Path
	given := e.stack.Stored()
	for path, old := range Settings(ForHelm(earlier)) {
		if now, _ := path.Get(e.Values); !Equal(now, old) && !covers(given, path) && !isTable(old) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return []report.Finding{{
		Code: DroppedCode, Severity: report.Warning,
		Message: fmt.Sprintf("this upgrade drops %s, which revision %d set", listed(paths), revision),
		Notes:   []string{"an upgrade's values replace all the earlier ones"},
		Help:    "give them again, unless you mean to drop them",

		CommandLine: "`berth deploy --reuse-values` gives them again; if you mean to drop them, add `--reset-values`",
	}}
}

func (e Effective) keptValues() []report.Finding {
	var paths []Path
	for path, old := range Settings(e.stack.previous.Values) {
		if standard, _ := e.Default(path); !Equal(standard, old) && !isTable(old) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return []report.Finding{{
		Code: "values/kept", Severity: report.Warning,
		Message: fmt.Sprintf("this upgrade gives no values, so Helm keeps %s from %s", listed(paths), e.stack.previous.layer().Name),
		Values:  citeAll(paths, e.Cite),
		Help:    "add --reset-values to return to the chart's defaults, or --reset-then-reuse-values to keep them on purpose",
	}}
}

func (e Effective) staleDefaults(chartDefaults map[string]any) []report.Finding {
	var paths []Path
	supplied := e.stack.ForHelm()
	for path, standard := range Settings(chartDefaults) {
		if now, _ := path.Get(e.Values); !Equal(now, standard) && !covers(supplied, path) && !isTable(standard) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return []report.Finding{{
		Code: "values/old-defaults", Severity: report.Warning,
		Message: fmt.Sprintf("reusing the earlier values ignores this chart's defaults for %s", listed(paths)),
		Values:  citeAll(paths, e.Cite),
		Notes:   []string{fmt.Sprintf("it keeps the defaults of the chart in %s as well as your values", e.stack.previous.layer().Name)},
		Help:    "use --reset-then-reuse-values, which keeps only your values",
	}}
}

func citeAll(paths []Path, cite func(Path) report.Value) []report.Value {
	var cited []report.Value
	for _, path := range paths[:min(len(paths), maxCited)] {
		cited = append(cited, cite(path))
	}
	return slices.DeleteFunc(cited, func(v report.Value) bool { return v.Layer == "" })
}

func listed(paths []Path) string {
	var names []string
	for _, path := range paths[:min(len(paths), maxCited)] {
		names = append(names, path.String())
	}
	if more := len(paths) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}
