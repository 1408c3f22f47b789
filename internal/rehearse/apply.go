package rehearse

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

const helmManager = "helm"

// write sends one object and hands it to its controller. It reports whether the object was stored.
func (p *play) write(object *unstructured.Unstructured, hook bool, send func() apiserver.Result) bool {
	if p.cluster.Err() != nil {
		return false
	}
	before, result := p.live(object), shim.Worded(p.Namespace, send())
	p.report(result.Findings...)
	if slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Code == "reference/missing-namespace" }) {
		// One finding is enough for all that goes into it.
		p.api.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: object.GetNamespace()}})
	}
	if result.Refused() {
		p.cluster.Refused(object)
		return false
	}
	p.cluster.Track(result.Object, before, hook)
	return true
}

// create is Helm's way with what it takes to be new: hooks, CRDs and a first install.
func (p *play) create(object *unstructured.Unstructured, force bool) apiserver.Result {
	if p.serverSide() {
		return p.api.Apply(object, apiserver.ApplyOptions{Manager: helmManager, Force: force})
	}
	return p.api.Create(object)
}

func (p *play) installCRDs() {
	for _, crd := range p.resolve(p.CRDs) {
		if p.serverSide() || p.live(crd) == nil {
			p.write(crd, false, func() apiserver.Result { return p.create(crd, p.Options.ForceConflicts) })
		}
	}
}

func (p *play) applyObjects(objects []*unstructured.Unstructured, previous map[identity]*unstructured.Unstructured, adopts bool) {
	updates := !p.installs() || adopts
	if updates && p.Options.ForceReplace && (p.serverSide() || p.Options.ForceConflicts) {
		p.report(report.Finding{
			Code: "upgrade/flag-conflict", Severity: report.Error,
			Message: "Helm cannot combine --force-replace with server-side apply or --force-conflicts",
			Help:    "leave out --force-replace, or pass --server-side=false without --force-conflicts",
		})
	}
	for _, object := range objects {
		if p.cluster.Err() != nil {
			return
		}
		p.write(object, false, func() apiserver.Result {
			if updates {
				return p.update(p.Stamped(object), previous[identify(object)])
			}
			return p.create(p.Stamped(object), false)
		})
	}
}

// update takes the object as the base revision had it, or nil.
func (p *play) update(object, previous *unstructured.Unstructured) apiserver.Result {
	if p.outlined {
		previous = nil
	}
	switch {
	case p.serverSide():
		wasClientSide := p.base == nil || p.base.ApplyMethod != "ssa" || p.RollbackTo > 0
		options := apiserver.ApplyOptions{Manager: helmManager, Force: p.Options.ForceConflicts, UpgradeClientSide: wasClientSide}
		if previous != nil {
			options.Previous = p.Stamped(previous)
		}
		return p.api.Apply(object, options)
	case p.Options.ForceReplace:
		return p.api.Replace(object)
	case previous == nil:
		// Helm compares an adopted object with itself, and so removes nothing from it.
		previous = object
	}
	if p.outlined && p.live(object) != nil {
		p.api.Skip(shim.Gap("fields that the upgrade removes", "the release is applied client-side, and the snapshot holds no stored manifest"))
	}
	return p.api.Patch(previous, object)
}
