package rehearse

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/report"
)

// applyManifests is kubectl apply: each object in turn, with no record, no ownership and no removal.
func (p *play) applyManifests() {
	if p.Options.CreateNamespace {
		p.checkNamespace()
	}
	p.noteOperators()
	var applied []*unstructured.Unstructured
	for _, document := range slices.Concat(p.CRDs, p.Objects) {
		for _, object := range p.resolve([]Object{document}) {
			applied = append(applied, object)
			p.write(object, false, func() apiserver.Result { return p.kubectlApply(object) })
		}
	}
	p.report(apiserver.Duplicates(applied)...)
}

func (p *play) kubectlApply(object *unstructured.Unstructured) apiserver.Result {
	if p.Options.ServerSide == "true" {
		return p.api.Apply(object, apiserver.ApplyOptions{Manager: "kubectl", Force: p.Options.ForceConflicts})
	}
	previous := object
	if live := p.live(object); live != nil {
		if last := parseManifest(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]); len(last) == 1 {
			previous = last[0]
		}
	}
	result := p.api.Patch(previous, object)
	// Unlike Helm, kubectl asks for strict field validation.
	for i, f := range result.Findings {
		if f.Code == "api/unknown-field" && !p.Options.SkipValidation {
			result.Findings[i].Severity = report.Error
		}
	}
	return result
}
