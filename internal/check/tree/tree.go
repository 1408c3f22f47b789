package tree

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/berth-sh/berth/internal/values"
)

// Walk yields node, which lies at path, and all below it: parents first, keys in order.
func Walk(node any, path Path) iter.Seq2[Path, any] {
	return func(yield func(Path, any) bool) { walk(node, path, yield) }
}

func walk(node any, path Path, yield func(Path, any) bool) bool {
	if !yield(path, node) {
		return false
	}
	switch node := node.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if !walk(node[key], path.Child(key), yield) {
				return false
			}
		}
	case []any:
		for i, item := range node {
			if !walk(item, path.Child(i), yield) {
				return false
			}
		}
	}
	return true
}

// Scalars yields the strings, numbers and booleans at or below node.
func Scalars(node any, path Path) iter.Seq2[Path, any] {
	return func(yield func(Path, any) bool) {
		walk(node, path, func(path Path, node any) bool { return !IsScalar(node) || yield(path, node) })
	}
}

// IsScalar is false for maps, lists and null.
func IsScalar(node any) bool {
	switch node.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

// Text is a scalar as its author would write it, whichever Go type holds it. Other nodes give "".
func Text(node any) string {
	if !IsScalar(node) {
		return ""
	}
	if number, ok := node.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(node)
}

// Change sets one value. A nil Value removes the chart's default, as null does in Helm.
type Change struct {
	Path  Path
	Value any
}

// Layer is the smallest layer of values that makes the changes, in their order, on top of the effective values.
func Layer(effective map[string]any, changes []Change) map[string]any {
	layer := map[string]any{}
	for _, change := range changes {
		layer = values.Effective{Values: effective}.Patch(layer, change.Path, change.Value)
	}
	return layer
}
