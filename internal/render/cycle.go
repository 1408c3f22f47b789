package render

import (
	"fmt"
	"reflect"
	"unsafe"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/berth-sh/berth/internal/report"
)

// asTable accepts both types of map that templates see.
func asTable(value any) (map[string]any, bool) {
	switch table := value.(type) {
	case map[string]any:
		return table, true
	case common.Values:
		return table, true
	}
	return nil, false
}

// mapID tells maps apart, and keeps its map alive so that the address is not used again.
type mapID unsafe.Pointer

func idOf(table map[string]any) mapID { return mapID(reflect.ValueOf(table).UnsafePointer()) }

// cyclic reports whether a walk of the value would never end. Only maps can be changed, so every cycle has one.
func cyclic(value any) bool { return hasCycle(value, map[mapID]bool{}) }

// open holds true for the maps being walked, and false for those found sound.
func hasCycle(value any, open map[mapID]bool) bool {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			if hasCycle(item, open) {
				return true
			}
		}
	}
	table, _ := asTable(value)
	if len(table) == 0 {
		return false
	}
	id := idOf(table)
	if within, seen := open[id]; seen {
		return within
	}
	open[id] = true
	for _, child := range table {
		if hasCycle(child, open) {
			return true
		}
	}
	open[id] = false
	return false
}

// cycleError is for a file that Helm would never finish. cause is the merge that made the cycle, if it is known.
func cycleError(file, verb string, cause *report.Finding) report.Finding {
	finding := report.Finding{
		Code: "template/cycle", Severity: report.Error,
		Message:  fmt.Sprintf("%s %s a value that contains itself, which hangs or crashes Helm", file, verb),
		Template: &report.Template{File: file},
		Help:     "remove the merge or set that puts $ or .Values inside one of its own maps",
	}
	if cause != nil {
		finding.Notes = []string{fmt.Sprintf("%s:%d: %s", cause.Template.File, cause.Template.Line, cause.Message)}
		finding.Values, finding.Help = cause.Values, cause.Help
	}
	return finding
}
