package values

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// Retyped gives, by path, the text of each number or boolean that Helm holds as something
// that reads differently: 1.10 as 1.1, 007 as 7, no as false.
func (s Stack) Retyped() map[string]string {
	retyped := map[string]string{}
	layers := s.Layers()
	for path, value := range Leaves(s.supplied()) {
		var plain string
		switch value := value.(type) {
		case json.Number:
			plain = strconv.FormatFloat(asHelmReads(value).(float64), 'f', -1, 64)
		case bool:
			plain = fmt.Sprint(value)
		default:
			continue
		}
		if text := written(layers, path); text != "" && text != plain {
			retyped[path.String()] = text
		}
	}
	return retyped
}

func written(layers []*Layer, path Path) string {
	for _, layer := range slices.Backward(layers) {
		if value, found := layer.get(path); found {
			if number, ok := value.(json.Number); ok && layer.marks == nil {
				return number.String()
			}
			return layer.mark(path).written
		}
	}
	return ""
}

// Incidental gives the paths that have a reason to be there even if no chart reads them:
// they hold a YAML anchor, or Berth set them.
func (s Stack) Incidental() map[string]bool {
	paths := map[string]bool{}
	for _, layer := range s.layers {
		if layer.role == forced {
			for path := range Settings(layer.Values) {
				paths[path.String()] = true
			}
		} else if layer.marks != nil {
			for path, at := range layer.marks() {
				if at.anchored {
					paths[path] = true
				}
			}
		}
	}
	return paths
}

// Blank gives the paths whose keys have nothing after them, which YAML reads as null.
func (s Stack) Blank() map[string]bool {
	paths := map[string]bool{}
	for path, value := range Settings(s.merged) {
		for _, layer := range s.layers {
			if value == nil && layer.mark(path).blank {
				paths[path.String()] = true
			}
		}
	}
	return paths
}
