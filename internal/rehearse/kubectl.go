package rehearse

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Kubectl is kubectl apply: each object in turn, with no record, no hooks, no ownership and no removal.
type Kubectl struct{}

func (Kubectl) KeepsHistory() bool { return false }

func (Kubectl) prepare(*snapshot.Snapshot, Release) func(*play) {
	return func(p *play) {
		k := kubectl{play: p}
		k.applyObjects(k.begin())
		p.wait()
		p.finish()
	}
}

type kubectl struct {
	*play
	// recreates, if set, is true of the objects that are deleted first.
	recreates func(*unstructured.Unstructured) bool
}

// begin goes as far as the CRDs, which it returns.
func (k kubectl) begin() []*unstructured.Unstructured {
	k.controllers.NoWait = true
	k.claims.survey(k.play, history{})
	if k.Options.CreateNamespace {
		k.checkNamespace()
	}
	k.noteOperators()
	return k.applyEach(k.CRDs)
}

func (k kubectl) applyObjects(crds []*unstructured.Unstructured) {
	k.report(apiserver.Duplicates(slices.Concat(crds, k.applyEach(k.Objects)))...)
}

func (k kubectl) applyEach(documents []Object) (applied []*unstructured.Unstructured) {
	for _, document := range documents {
		for _, object := range k.resolve(k.Options.SkipCRDs, document) {
			applied = append(applied, object)
			if k.recreates != nil && k.recreates(object) {
				k.deleteHook(object)
			}
			k.write(object, false, k.apply)
		}
	}
	return applied
}

func (k kubectl) apply(object *unstructured.Unstructured) apiserver.Result {
	if k.Options.ServerSide == "true" {
		return k.api.Apply(object, apiserver.ApplyOptions{Manager: "kubectl", Force: k.Options.ForceConflicts})
	}
	if text, _ := object.MarshalJSON(); len(text) > validation.TotalAnnotationSizeLimitB {
		tooLarge := cause.Cause{Rule: cause.TooLargeForKubectl{Size: *resource.NewQuantity(int64(len(text)), resource.BinarySI)}, Object: cause.RefTo(object)}
		k.report(tooLarge.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.MayBeAppliedOtherwise}}))
	}
	previous := object
	if live := k.live(object); live != nil {
		if last := parseManifest(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]); len(last) == 1 {
			previous = last[0]
		}
	}
	// Unlike Helm, kubectl asks for strict field validation.
	return k.api.PatchAsKubectl(previous, object, !k.Options.SkipValidation)
}
