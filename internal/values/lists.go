package values

import (
	"fmt"
	"slices"

	"github.com/berth-sh/berth/internal/report"
)

// replacedLists warns where one given layer's list takes the place of another's and entries go missing.
func (s Stack) replacedLists() []report.Finding {
	var findings []report.Finding
	for i, upper := range s.layers {
		if i == 0 || upper.edits {
			continue
		}
		for path, value := range Settings(upper.Values) {
			// An empty list can only be meant to clear the other.
			if list, _ := value.([]any); len(list) > 0 {
				if lower, old := listBelow(path, s.layers[:i]); countLost(old, list) > 0 {
					findings = append(findings, replacedList(path, upper, lower, old, list))
				}
			}
		}
	}
	return limitFindings(findings)
}

// ReplacedLists does the same for the lists of the chart, the preset and the earlier revision. To replace
// one of those is usual, so it warns only where the user seems to have meant an addition or an edit.
// A chart's own list is as often an example, so only an edit of it counts.
func (e Effective) ReplacedLists() []report.Finding {
	var findings []report.Finding
	inherited := e.layers[:len(e.layers)-len(e.stack.layers)]
	for path, value := range Settings(e.stack.merged) {
		list, _ := value.([]any)
		if len(list) == 0 {
			continue
		}
		lower, old := listBelow(path, inherited)
		first := e.stack.layers[slices.IndexFunc(e.stack.layers, func(l *Layer) bool { _, found := l.get(path); return found })]
		if first.edits && dropsFields(old, list) {
			finding := replacedList(path, first, lower, old, list)
			finding.Notes = []string{"an index in a flag edits only a list from your own files; any other list starts empty"}
			finding.Help = "give the whole list, in a file or with --set-json"
			findings = append(findings, finding)
		} else if len(old) > 0 && lower.role != defaults && allNamed(old) && allNamed(list) && countLost(old, list) == len(old) {
			findings = append(findings, replacedList(path, first, lower, old, list))
		}
	}
	return limitFindings(findings)
}

// listBelow is the list, if it is one, that the highest of the layers has at the path.
func listBelow(path Path, layers []*Layer) (*Layer, []any) {
	for _, layer := range slices.Backward(layers) {
		if value, found := layer.get(path); found {
			list, _ := value.([]any)
			return layer, list
		}
	}
	return nil, nil
}

func replacedList(path Path, upper, lower *Layer, old, list []any) report.Finding {
	return report.Finding{
		Code: "values/list-replaced", Severity: report.Warning,
		Message: fmt.Sprintf("the list %s in %s replaces the one in %s", path, upper.Name, lower.Name),
		Values:  []report.Value{upper.cite(path, "this list is used"), lower.cite(path, "this one is not")},
		Notes:   []string{fmt.Sprintf("Helm merges maps but not lists; entries lost: %d of %d", countLost(old, list), len(old))},
		Help:    "put every entry that you want in " + upper.Name,
	}
}

// dropsFields reports whether the old list has a value at a place where the new one has none.
func dropsFields(old, list []any) bool {
	for path, value := range Leaves(map[string]any{"": old}) {
		_, isList := value.([]any)
		if now, _ := path.Get(map[string]any{"": list}); now == nil && value != nil && !isList && !isTable(value) {
			return true
		}
	}
	return false
}

func allNamed(list []any) bool {
	return !slices.ContainsFunc(list, func(entry any) bool { return nameOf(entry) == nil })
}

func nameOf(entry any) any {
	table, _ := entry.(map[string]any)
	return table["name"]
}

// countLost counts the old entries with no successor: an equal entry, or one of the same name.
func countLost(old, current []any) (lost int) {
	kept := map[string]bool{}
	for _, entry := range current {
		kept[identity(entry)] = true
	}
	for _, entry := range old {
		if !kept[identity(entry)] {
			lost++
		}
	}
	return lost
}

func identity(entry any) string {
	if name := nameOf(entry); name != nil {
		return fmt.Sprint("name=", name)
	}
	return fmt.Sprint(entry)
}
