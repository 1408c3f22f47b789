package snapshot

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"

	"github.com/berth-sh/berth/internal/workload"
)

// untyped is the type of what a model does not read.
var untyped = reflect.TypeFor[any]()

// keepModelled keeps of a custom resource what is kept of a Deployment.
func (w *withholding) keepModelled(kind *workload.Kind, object, kept *unstructured.Unstructured) {
	kept.SetManagedFields(withoutContent(kept.GetManagedFields(), "f:metadata", "f:spec"))
	if spec, stated := object.Object["spec"]; stated {
		kept.Object["spec"] = w.custom(spec, typeOfField(kind.Content, "spec"), "spec", kind.Names)
	}
	keepProgress(kind, object, kept)
	w.lacks = textsWithheld
}

// custom keeps all the structure, so that an update which changes nothing is seen as that. Kubernetes' own types within it are
// treated as anywhere else. Other texts are kept only by their whole path, since a user may choose the keys of a map.
func (w *withholding) custom(node any, of reflect.Type, path string, names []string) any {
	if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	switch {
	case slices.Contains(names, path):
		return node
	case strings.HasPrefix(of.PkgPath(), "k8s.io/"):
		return w.value(node, of)
	}
	switch node := node.(type) {
	case map[string]any:
		kept := make(map[string]any, len(node))
		for name, child := range node {
			kept[name] = w.custom(child, typeOfField(of, name), path+"."+name, names)
		}
		return kept
	case []any:
		kept, each := make([]any, len(node)), untyped
		if of.Kind() == reflect.Slice {
			each = of.Elem()
		}
		for i, item := range node {
			kept[i] = w.custom(item, each, path, names)
		}
		return kept
	case string:
		return w.text(node, reflect.TypeFor[string]())
	}
	return node
}

func typeOfField(of reflect.Type, name string) reflect.Type {
	if field, _, _, err := forkedjson.LookupPatchMetadataForStruct(of, name); err == nil {
		return field
	}
	return untyped
}

// keepProgress keeps how far an operator has got with a workload: its counts, and the texts that are its own states and names.
func keepProgress(kind *workload.Kind, object, kept *unstructured.Unstructured) {
	keep := func(value any, path ...string) {
		_ = unstructured.SetNestedField(kept.Object, value, path...) // The copy has only maps on the way.
	}
	status, _ := object.Object["status"].(map[string]any)
	for name, node := range status {
		if count, isCount := node.(int64); isCount {
			keep(count, "status", name)
		}
	}
	for _, field := range kind.Progress {
		if path := strings.Split(field, "."); text(object, path...) != "" {
			keep(text(object, path...), path...)
		}
	}
}
