package apiserver

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// explainTypes finds the values that do not decode, which Kubernetes' error does not name,
// by decoding ever smaller parts of the manifest.
func (r *request) explainTypes(manifest *unstructured.Unstructured, refusal error) {
	before := len(r.Causes)
	r.findWrongTypes(nil, manifest.Object, func(part any) error {
		content, _ := part.(map[string]any)
		_, _, err := r.kind.decode(&unstructured.Unstructured{Object: content})
		return err
	})
	if len(r.Causes) == before {
		r.reject(cause.Undecodable, refusal)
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

func (r *request) wrongType(path string, value any, try func(any) error, refusal error) cause.Cause {
	rule := cause.WrongType{Field: path, Found: reflect.ValueOf(value).Kind()}
	c := cause.Cause{Rule: rule, Detail: r.show(value), Fields: []string{path}, Container: containerAt(r.manifest, path)}
	// "1000" is a string, a quantity and base64 at once.
	for _, sample := range []any{map[string]any{}, []any{}, "1000", int64(1), true} {
		if rule.Wanted = reflect.TypeOf(sample).Kind(); try(sample) == nil && rule.Wanted != rule.Found && (rule.Found != reflect.String || try("1000") != nil) {
			c.Rule = rule
			return c
		}
	}
	return c.With(cause.Note{Topic: cause.FurtherReply, Detail: clip(refusal.Error())})
}

func isComposite(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// show is a scalar as a cause may quote it: never from a Secret.
func (r *request) show(value any) string {
	if isComposite(value) || r.kind.gvk.GroupKind() == snapshot.Secret {
		return ""
	}
	if text, ok := value.(string); ok {
		return strconv.Quote(fmt.Sprintf("%.80s", text))
	}
	return fmt.Sprint(value)
}
