package apiserver

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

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
	switch {
	case r.minor > newestMinor && !r.kind.Custom:
		f.Severity, f.Notes = report.Warning, []string{fmt.Sprintf("Berth knows the fields of Kubernetes 1.%d, and the cluster is newer", newestMinor)}
		r.Skip(fmt.Sprintf("fields newer than Kubernetes 1.%d", newestMinor), "Berth has no rules for them")
	case severity != report.Error:
		f.Notes = []string{"client-side apply drops the field, so it has no effect"}
	}
	return f
}

// forgetImmutability lets the placeholders of a redacted Secret be overwritten.
func (r *request) forgetImmutability(live runtime.Object) {
	if secret, ok := live.(*corev1.Secret); ok && secret.Immutable != nil && *secret.Immutable {
		secret.Immutable = nil
		r.Skip("changes to immutable "+r.subject.String(), "the snapshot holds no Secret data")
	}
}
