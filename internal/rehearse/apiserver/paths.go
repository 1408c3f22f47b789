package apiserver

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// keyedMaps are the fields whose keys Kubernetes writes in brackets.
var keyedMaps = sets.New("labels", "annotations", "matchLabels", "nodeSelector", "requests", "limits", "data", "stringData", "binaryData", "hard")

func child(path *field.Path, name string) *field.Path {
	if path == nil {
		return field.NewPath(name)
	}
	parent := path.String()
	if strings.ContainsAny(name, "./") || keyedMaps.Has(parent[strings.LastIndex(parent, ".")+1:]) {
		return path.Key(name)
	}
	return path.Child(name)
}

var (
	pathStep      = regexp.MustCompile(`\[([^\]]*)\]|([^.\[]+)`)
	containerPath = regexp.MustCompile(`^.*\.(?:containers|initContainers)\[\d+\]`)
)

// valueAt follows a path as Kubernetes writes it, and returns nil if it leads nowhere.
func valueAt(value any, path string) any {
	for _, match := range pathStep.FindAllStringSubmatch(path, -1) {
		step := match[1] + match[2]
		switch parent := value.(type) {
		case map[string]any:
			value = parent[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

// containerAt names the container that a path lies in, if any.
func containerAt(object *unstructured.Unstructured, path string) string {
	container := containerPath.FindString(path)
	if object == nil || container == "" {
		return ""
	}
	name, _ := valueAt(object.Object, container+".name").(string)
	return name
}

// within reports whether a path is another, or lies below it.
func within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// differences lists the narrowest paths at which two values differ.
func differences(path *field.Path, before, after any) []string {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	var found []string
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			for _, name := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
				found = append(found, differences(child(path, name), before[name], after[name])...)
			}
			return found
		}
	case []any:
		if after, ok := after.([]any); ok && len(after) == len(before) {
			for i := range before {
				found = append(found, differences(path.Index(i), before[i], after[i])...)
			}
			return found
		}
	}
	return []string{path.String()}
}

// walk visits every value that a map holds, at any depth and in a fixed order, with the steps that lead to it.
// Paths are built on demand, since most visits find nothing.
func walk(steps []any, value any, visit func(steps []any, name string, value any)) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if isComposite(value[name]) {
				below := append(steps, name)
				visit(below, name, value[name])
				walk(below, value[name], visit)
			}
		}
	case []any:
		for i, item := range value {
			if isComposite(item) {
				walk(append(steps, i), item, visit)
			}
		}
	}
}

func pathOf(steps []any) *field.Path {
	var path *field.Path
	for _, step := range steps {
		if index, ok := step.(int); ok {
			path = path.Index(index)
		} else {
			path = child(path, step.(string))
		}
	}
	return path
}
