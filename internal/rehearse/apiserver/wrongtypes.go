package apiserver

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// explainTypes finds the values that do not decode, which Kubernetes' error does not name,
// by decoding ever smaller parts of the manifest.
func (r *request) explainTypes(manifest *unstructured.Unstructured, cause error) {
	before := len(r.Findings)
	r.findWrongTypes(nil, manifest.Object, func(part any) error {
		content, _ := part.(map[string]any)
		_, _, err := r.kind.decode(&unstructured.Unstructured{Object: content})
		return err
	})
	if len(r.Findings) == before {
		r.reject("api/wrong-type", cause)
	}
}

// findWrongTypes descends into a value. try decodes an object that holds its argument at path, and nothing else.
func (r *request) findWrongTypes(path *field.Path, value any, try func(any) error) {
	err := try(value)
	if err == nil {
		return
	}
	if object, ok := value.(map[string]any); ok && try(map[string]any{}) == nil {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			r.findWrongTypes(child(path, name), object[name], func(v any) error { return try(map[string]any{name: v}) })
		}
	} else if list, ok := value.([]any); ok && try([]any{}) == nil {
		for i, item := range list {
			r.findWrongTypes(path.Index(i), item, func(v any) error { return try([]any{v}) })
		}
	} else {
		r.add(r.wrongType(path.String(), value, try, err))
	}
}

func (r *request) wrongType(path string, value any, try func(any) error, cause error) report.Finding {
	f := report.Finding{Code: "api/wrong-type", Fields: []string{path}, Container: containerAt(r.manifest, path)}
	found := typeName(value)
	if shown := r.show(value); shown != "" {
		found += " (" + shown + ")"
	}
	// "1000" is a string, a quantity and base64 at once.
	for _, sample := range []any{map[string]any{}, []any{}, "1000", int64(1), true} {
		if try(sample) == nil && typeName(sample) != typeName(value) && (!isText(value) || try("1000") != nil) {
			f.Message = fmt.Sprintf("%s has %s at %s, where %s belongs", r.subject, found, path, typeName(sample))
			if _, wantsText := sample.(string); wantsText && !isComposite(value) {
				f.Help = "quote it in the template, as with `| quote`, or in the values"
			}
			return f
		}
	}
	f.Message = fmt.Sprintf("%s has %s at %s that cannot be read", r.subject, found, path)
	f.Notes = []string{clip(cause.Error())}
	return f
}

func typeName(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case float64:
		return "a decimal number"
	}
	return "a whole number"
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok
}

func isComposite(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// show is a scalar as a finding may quote it: never from a Secret.
func (r *request) show(value any) string {
	if isComposite(value) || r.kind.gvk.GroupKind() == snapshot.Secret {
		return ""
	}
	if text, ok := value.(string); ok {
		return strconv.Quote(fmt.Sprintf("%.80s", text))
	}
	return fmt.Sprint(value)
}
