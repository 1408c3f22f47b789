package apiserver

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// decode returns a manifest as a new, defaulted object of its version, or nil if it is refused.
// An unknown field is an error in a strict request, and otherwise is dropped with a warning.
func (r *request) decode(manifest *unstructured.Unstructured, unknownFields report.Severity) runtime.Object {
	object, unknown, err := r.kind.decode(manifest)
	if err != nil {
		r.explainTypes(manifest, err)
		return nil
	}
	for _, path := range unknown {
		r.add(r.unknownField(path, unknownFields))
	}
	if r.Refused() {
		return nil
	}
	if r.kind.strategy == nil {
		r.Skip("the fields of "+apiName(r.kind.gvk), r.whyNoSchema())
	}
	return object
}

func (r *request) whyNoSchema() string {
	switch {
	case !r.kind.Custom:
		return "Berth has no rules for this version of the kind"
	case r.Knows(snapshot.CRD, ""):
		return "no usable CustomResourceDefinition describes the kind"
	}
	return "its CustomResourceDefinition is unknown: " + r.snap.Gap(snapshot.CRD).Why
}

func (k *kind) decode(manifest *unstructured.Unstructured) (object runtime.Object, unknown []string, err error) {
	if k.custom != nil {
		return k.custom.decode(manifest)
	}
	if k.strategy == nil {
		return manifest.DeepCopy(), nil, nil
	}
	if object, err = scheme.New(k.gvk); err != nil {
		return nil, nil, err
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(manifest.Object, object, true)
	if strict, ok := runtime.AsStrictDecodingError(err); ok {
		for _, each := range strict.Errors() {
			unknown = append(unknown, strings.Trim(strings.TrimPrefix(each.Error(), "unknown field "), `"`))
		}
	} else if err != nil {
		return nil, nil, err
	}
	scheme.Default(object)
	return object, unknown, nil
}

func (r *request) unknownField(path string, severity report.Severity) report.Finding {
	f := report.Finding{
		Code: "api/unknown-field", Severity: severity, Fields: []string{path}, Container: containerAt(r.manifest, path),
		Message: fmt.Sprintf("%s sets %s, which is not a field of a %s", r.subject, path, r.subject.Kind),
		Help:    "check its spelling and its indentation",
	}
	if severity != report.Error {
		f.Notes = []string{"client-side apply drops the field, so it has no effect"}
	}
	return f
}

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
		if try(sample) == nil && typeName(sample) != typeName(value) && !(isText(value) && try("1000") == nil) {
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

// forgetImmutability lets the placeholders of a redacted Secret be overwritten.
func (r *request) forgetImmutability(live runtime.Object) {
	if secret, ok := live.(*corev1.Secret); ok && secret.Immutable != nil && *secret.Immutable {
		secret.Immutable = nil
		r.Skip("changes to immutable "+r.subject.String(), "the snapshot holds no Secret data")
	}
}
