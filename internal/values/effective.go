package values

import (
	"slices"

	"github.com/berth-sh/berth/internal/report"
)

// Effective is the values that a chart's templates see, and the layers that they came from.
type Effective struct {
	// Values is Helm's own result.
	Values map[string]any
	stack  Stack
	// layers run from the lowest to the highest.
	layers []*Layer
}

// Entry is one effective value with its history.
type Entry struct {
	// Path is written as for --set.
	Path string `json:"path"`
	Origin
	// Overrode lists what lower layers set at this path, nearest first.
	Overrode []Origin `json:"overrode,omitempty"`
}

// Resolve pairs what Helm made of the stack with its layers. The chart's defaults come lowest first.
func (s Stack) Resolve(effective map[string]any, chartDefaults []*Layer) Effective {
	layers := slices.Clone(chartDefaults)
	if s.previous != nil && s.previous.Reuse == ReuseValues {
		layers = slices.DeleteFunc(layers, func(l *Layer) bool { return len(l.mount) == 0 })
		layers = append(layers, &Layer{Name: "defaults of " + s.previous.layer().Name, Values: s.previous.Defaults, role: defaults})
	}
	return Effective{Values: effective, stack: s, layers: append(layers, s.Layers()...)}
}

// setting is a layer that sets a value, and the path at which it does.
type setting struct {
	layer *Layer
	path  Path
}

// settings lists who sets the path, the winner first. A parent's global outranks a subchart's own.
func (e Effective) settings(path Path) []setting {
	paths := []Path{path}
	if at := slices.Index(path, any("global")); at > 0 && e.isSubchart(path[:at]) {
		for length := at - 1; length >= 0; length-- {
			paths = slices.Insert(paths, 0, path[:length].Child(path[at:]...))
		}
	}
	var found []setting
	for _, path := range paths {
		for _, layer := range slices.Backward(e.layers) {
			if _, ok := layer.get(path); ok {
				found = append(found, setting{layer, path})
			}
		}
	}
	return found
}

func (e Effective) isSubchart(path Path) bool {
	return slices.ContainsFunc(e.layers, func(l *Layer) bool { return slices.Equal(l.mount, path) })
}

// Entry tells where the value at a path came from. One that no layer sets has no Layer.
func (e Effective) Entry(path Path) Entry {
	entry := Entry{Path: path.String()}
	value, effective := path.Get(e.Values)
	for i, s := range e.settings(path) {
		if i == 0 {
			entry.Origin = s.layer.origin(s.path)
		} else {
			entry.Overrode = append(entry.Overrode, s.layer.origin(s.path))
		}
	}
	if entry.Layer == "" && effective {
		entry.Layer = "chart" // Imported from a subchart, or added by Helm.
	}
	if !Equal(entry.Value, value) {
		entry.Value = value
	}
	return entry
}

// Entries lists every effective value.
func (e Effective) Entries() []Entry {
	var entries []Entry
	for path := range Leaves(e.Values) {
		entries = append(entries, e.Entry(path))
	}
	return entries
}

// Cite names a value and its place, for a finding. What its key calls a credential is hidden.
func (e Effective) Cite(path Path) report.Value { return e.Entry(path).cite(path) }

// CiteKey is like Cite, but points at the key.
func (e Effective) CiteKey(path Path) report.Value {
	cited := e.Cite(path)
	if found := e.settings(path); len(found) > 0 {
		at := found[0].layer.mark(found[0].path)
		cited.Line, cited.Column = at.keyLine, at.keyColumn
	}
	return cited
}

// Given reports whether a layer above the chart's defaults sets the path.
func (e Effective) Given(path Path) bool {
	found := e.settings(path)
	return len(found) > 0 && found[0].layer.role != defaults
}

// Default is what the chart itself sets at the path.
func (e Effective) Default(path Path) (any, bool) {
	for _, s := range e.settings(path) {
		if s.layer.role == defaults {
			return s.layer.get(s.path)
		}
	}
	return nil, false
}

// Patch adds one value to a layer's values. A path into a list brings the whole list, since layers replace lists.
func (e Effective) Patch(layer map[string]any, path Path, value any) map[string]any {
	if at := slices.IndexFunc(path, func(step any) bool { _, ok := step.(int); return ok }); at > 0 {
		if _, present := path[:at].Get(layer); !present {
			list, _ := path[:at].Get(e.Values)
			layer = path[:at].With(layer, list)
		}
	}
	return path.With(layer, value)
}

// Sources is the text of each layer that has one, the chart's included, by name.
func (e Effective) Sources() map[string]string { return sources(e.layers) }
