package snapshot

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Flatten returns the items of a List and of the Lists in it, or else the object itself, which it does not change.
// As for Helm and kubectl, whatever has items is a List. An item that is not a map has a nil Object.
func Flatten(object *unstructured.Unstructured) []*unstructured.Unstructured {
	field, hasField := object.Object["items"]
	items, hasItems := field.([]any)
	itemKind, namedList := strings.CutSuffix(object.GetKind(), "List")
	if isList := hasItems || hasField && field == nil || namedList && object.GetName() == ""; !isList {
		return []*unstructured.Unstructured{object}
	}
	var objects []*unstructured.Unstructured
	for _, item := range items {
		content, _ := item.(map[string]any)
		// The items of a typed list, such as a PodList, omit their kind.
		if content != nil && content["kind"] == nil && content["apiVersion"] == nil {
			content = maps.Clone(content)
			content["kind"], content["apiVersion"] = itemKind, object.GetAPIVersion()
		}
		objects = append(objects, Flatten(&unstructured.Unstructured{Object: content})...)
	}
	return objects
}
