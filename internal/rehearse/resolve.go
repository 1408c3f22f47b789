package rehearse

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func identify(object *unstructured.Unstructured) identity {
	return identity{object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName()}
}

func (p *play) live(object *unstructured.Unstructured) *unstructured.Unstructured {
	id := identify(object)
	return p.api.Get(id.kind, id.namespace, id.name)
}

// resolve returns the objects whose kinds are served, each in its namespace, and reports the others.
func (p *play) resolve(objects []Object) []*unstructured.Unstructured {
	var resolved []*unstructured.Unstructured
	for _, document := range objects {
		for _, object := range snapshot.Flatten(document.Unstructured) {
			if p.cluster.Err() != nil {
				return nil
			}
			result := p.api.Resolve(object)
			if result.Refused() {
				p.report(p.explainUnserved(object, shim.Findings(p.Namespace, result.Causes))...)
				p.cluster.Refused(object)
				continue
			}
			resolved = append(resolved, result.Object)
		}
	}
	return resolved
}

// explainUnserved says so when the chart does ship the definition, but Helm does not apply it in time.
func (p *play) explainUnserved(object *unstructured.Unstructured, findings []report.Finding) []report.Finding {
	defines := func(crd Object) bool {
		group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		return identify(object).kind == schema.GroupKind{Group: group, Kind: kind}
	}
	switch {
	case slices.ContainsFunc(p.CRDs, defines) && (!p.installs() || p.Options.SkipCRDs):
		findings[0].Help = "have an admin apply the chart's crds/ folder: Helm does so only on a first install without --skip-crds"
	case slices.ContainsFunc(slices.Collect(p.rendered), defines):
		findings[0].Help = "install the definition first, or move it to crds/: Helm looks up every kind before it applies any template"
	}
	return findings
}
