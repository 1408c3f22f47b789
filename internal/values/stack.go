package values

import (
	"slices"
)

// Stack is the layers above a chart's defaults. The zero Stack is empty, and no method changes one.
type Stack struct {
	previous *Previous
	preset   *Layer
	layers   []*Layer
	// merged is kept beside layers because flags edit the values below them, and do not merge.
	merged map[string]any
}

// With puts a layer on top.
func (s Stack) With(layer *Layer) Stack { return s.push(layer, Merge(s.merged, layer.Values)) }

func (s Stack) push(layer *Layer, merged map[string]any) Stack {
	s.layers = append(slices.Clip(s.layers), layer)
	s.merged = merged
	return s
}

// WithPreset puts an admin's preset below the other layers.
func (s Stack) WithPreset(name string, tree map[string]any) Stack {
	s.preset = &Layer{Name: "preset " + name, Values: tree, role: preset}
	return s
}

// WithNamespace sets the top-level value "namespace", if the chart's defaults have one.
func (s Stack) WithNamespace(chartDefaults map[string]any, namespace string) Stack {
	value, declared := chartDefaults["namespace"]
	if _, isTable := value.(map[string]any); !declared || isTable {
		return s
	}
	return s.With(&Layer{Name: "binding", Values: map[string]any{"namespace": namespace}, role: forced})
}

// Stored is what the user gave, with exact numbers: no defaults, no preset and no earlier values.
func (s Stack) Stored() map[string]any { return Clone(s.merged) }

// ForHelm is the values that Helm lays over the chart's defaults and records in the release.
func (s Stack) ForHelm() map[string]any { return s.previous.apply(ForHelm(s.supplied())) }

func (s Stack) supplied() map[string]any {
	if s.preset == nil {
		return s.merged
	}
	return Merge(s.preset.Values, s.merged)
}

// Layers lists the layers that take part, lowest first.
func (s Stack) Layers() []*Layer {
	var layers []*Layer
	if s.previous.kept(s.supplied()) {
		layers = append(layers, s.previous.layer())
	}
	if s.preset != nil {
		layers = append(layers, s.preset)
	}
	return append(layers, s.layers...)
}

// Sources is the text of each layer that has one, by name, for showing a finding's line.
func (s Stack) Sources() map[string]string { return sources(s.layers) }

func sources(layers []*Layer) map[string]string {
	texts := map[string]string{}
	for _, layer := range layers {
		if layer.Text != "" {
			texts[layer.Name] = layer.Text
		}
	}
	return texts
}
