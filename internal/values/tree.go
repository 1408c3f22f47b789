package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Merge lays upper over lower as Helm does with two files: maps merge, and all else is replaced.
func Merge(lower, upper map[string]any) map[string]any { return loader.MergeMaps(lower, upper) }

// ForHelm is a deep copy with the types that Helm would have read.
func ForHelm(tree map[string]any) map[string]any { return mapScalars(tree, asHelmReads) }

func asHelmReads(scalar any) any {
	switch number := scalar.(type) {
	case json.Number:
		float, _ := number.Float64() // Out of range is infinity, which Helm then refuses to store.
		return float
	case int:
		return int64(number)
	}
	return scalar
}

// Clone is a deep copy.
func Clone(tree map[string]any) map[string]any {
	return mapScalars(tree, func(scalar any) any { return scalar })
}

// Equal reports whether two values are the same, however their numbers are written or typed.
func Equal(a, b any) bool {
	asFloat := func(scalar any) any {
		scalar = asHelmReads(scalar)
		if integer, ok := scalar.(int64); ok {
			return float64(integer)
		}
		return scalar
	}
	return reflect.DeepEqual(convert(a, asFloat), convert(b, asFloat))
}

// FromJSON reads a JSON object and keeps its numbers exact. Nothing, or null, is an empty object.
func FromJSON(data []byte) (map[string]any, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree map[string]any
	if err := decoder.Decode(&tree); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows the JSON object")
	}
	if tree == nil {
		tree = map[string]any{}
	}
	return tree, nil
}

func mapScalars(tree map[string]any, change func(any) any) map[string]any {
	result := make(map[string]any, len(tree))
	for key, value := range tree {
		result[key] = convert(value, change)
	}
	return result
}

func convert(node any, change func(any) any) any {
	switch node := node.(type) {
	case map[string]any:
		return mapScalars(node, change)
	case []any:
		list := make([]any, len(node))
		for i, item := range node {
			list[i] = convert(item, change)
		}
		return list
	}
	return change(node)
}
