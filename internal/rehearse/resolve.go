package rehearse

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
)

// resolve returns the objects whose kinds are served, each in its namespace, and reports the others.
// If the chart does ship a definition that is not applied in time, it says so.
func (p *play) resolve(skippedCRDs bool, documents ...Object) (resolved []*unstructured.Unstructured) {
	for _, object := range manifests(documents...) {
		if p.controllers.Err() != nil {
			return nil
		}
		result := p.api.Resolve(object)
		if !result.Refused() {
			resolved = append(resolved, result.Object)
			continue
		}
		defines := func(crd Object) bool {
			group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
			return cause.RefTo(object).Kind == schema.GroupKind{Group: group, Kind: kind}
		}
		if skippedCRDs && slices.ContainsFunc(p.CRDs, defines) {
			result.Causes[0] = result.Causes[0].With(cause.Note{Topic: cause.DefinedInCRDs})
		} else if slices.ContainsFunc(slices.Collect(p.rendered), defines) {
			result.Causes[0] = result.Causes[0].With(cause.Note{Topic: cause.DefinedInTemplates})
		}
		p.report(result.Causes...)
		p.refuse(object)
	}
	return resolved
}

// resolvable is resolve for a second look: what cannot be resolved has been reported already.
func (p *play) resolvable(documents ...Object) (objects []*unstructured.Unstructured) {
	for _, object := range manifests(documents...) {
		if resolved := p.api.Resolve(object).Object; resolved != nil {
			objects = append(objects, resolved)
		}
	}
	return objects
}
