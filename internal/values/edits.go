package values

import (
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/report"
)

// Edits are the steps that turn the given values into those with the layer on top. They leave alone
// whatever stays as it is, inside lists too, so that a file can keep its comments and its spelling.
func Edits(given, layer map[string]any) []report.FixEdit {
	return edits(nil, given, Merge(given, FillPlaceholders(layer, given)))
}

func edits(path Path, before, after any) []report.FixEdit {
	oldTable, wasTable := before.(map[string]any)
	table, isTable := after.(map[string]any)
	oldList, wasList := before.([]any)
	list, isList := after.([]any)
	switch {
	case wasTable && isTable:
		return tableEdits(path, oldTable, table)
	case wasList && isList:
		return listEdits(path, oldList, list)
	case Equal(before, after):
		return nil
	}
	return added(path, after)
}

// added sets each value of a new map by itself, which is how a fix is shown.
func added(path Path, value any) []report.FixEdit {
	if table, _ := value.(map[string]any); len(table) > 0 {
		return tableEdits(path, nil, table)
	}
	return []report.FixEdit{{Path: path, Value: value}}
}

func tableEdits(path Path, before, after map[string]any) (steps []report.FixEdit) {
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if old, found := before[key]; found {
			steps = append(steps, edits(path.Child(key), old, after[key])...)
		} else {
			steps = append(steps, added(path.Child(key), after[key])...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, kept := after[key]; !kept {
			steps = append(steps, report.FixEdit{Path: path.Child(key), Remove: true})
		}
	}
	return steps
}

func listEdits(path Path, before, after []any) (steps []report.FixEdit) {
	for i := 0; i < len(after) || len(before) > 0; {
		switch {
		case len(before) == 0:
			steps = append(steps, report.FixEdit{Path: path.Child(i), Value: after[i]})
			i++
		case i == len(after) || len(before) > len(after)-i && identity(before[0]) != identity(after[i]):
			steps, before = append(steps, report.FixEdit{Path: path.Child(i), Remove: true}), before[1:]
		default:
			steps, before = append(steps, edits(path.Child(i), before[0], after[i])...), before[1:]
			i++
		}
	}
	return steps
}
