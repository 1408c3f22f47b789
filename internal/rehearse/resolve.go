package rehearse

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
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
		defines := func(crd Object) bool { return snapshot.DefinedKind(crd.Unstructured) == cause.RefTo(object).Kind }
		if skippedCRDs && slices.ContainsFunc(p.CRDs, defines) {
			result.Causes[0] = result.Causes[0].With(cause.Note{Topic: cause.DefinedInCRDs})
		} else if slices.ContainsFunc(p.Rendered(), defines) {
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
