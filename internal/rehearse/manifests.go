package rehearse

import (
	"fmt"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

// applyManifests is kubectl apply: each object in turn, with no record, no ownership and no removal.
// Only Argo CD has hooks here, and it cannot tell an install from an upgrade.
func (p *play) applyManifests() {
	if p.Options.CreateNamespace {
		p.checkNamespace()
	}
	p.takeArgoHooks()
	p.noteOperators()
	crds := p.applyEach(p.CRDs)
	p.runHooks(release.HookPreInstall, release.HookPreUpgrade)
	p.report(shim.Findings(p.Namespace, apiserver.Duplicates(slices.Concat(crds, p.applyEach(p.Objects))))...)
}

func (p *play) applyEach(documents []Object) (applied []*unstructured.Unstructured) {
	for _, document := range documents {
		for _, object := range p.resolve([]Object{document}) {
			applied = append(applied, object)
			if argoRecreates(object) {
				p.deleteHook(object)
			}
			p.write(object, false, func() apiserver.Result { return p.kubectlApply(object) })
		}
	}
	return applied
}

func (p *play) kubectlApply(object *unstructured.Unstructured) apiserver.Result {
	if p.Options.ServerSide == "true" {
		return p.api.Apply(object, apiserver.ApplyOptions{Manager: "kubectl", Force: p.Options.ForceConflicts})
	}
	p.warnIfTooLargeToRecord(object)
	previous := object
	if live := p.live(object); live != nil {
		if last := parseManifest(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]); len(last) == 1 {
			previous = last[0]
		}
	}
	return p.api.PatchAsKubectl(previous, object, !p.Options.SkipValidation)
}

// warnIfTooLargeToRecord is no error, since a resource's own sync options, or Flux, may apply it in another way.
func (p *play) warnIfTooLargeToRecord(object *unstructured.Unstructured) {
	if text, _ := object.MarshalJSON(); len(text) > validation.TotalAnnotationSizeLimitB {
		p.report(report.Finding{
			Code: "api/too-large-for-kubectl", Severity: report.Warning, Object: p.ref(object),
			Message: fmt.Sprintf("a client-side apply refuses %s, since its copy in an annotation would be %d KiB, and the limit is 256", p.ref(object), len(text)>>10),
			Help:    "apply it server-side: pass --server-side=true, or set Argo CD's sync option ServerSideApply=true",
		})
	}
}
