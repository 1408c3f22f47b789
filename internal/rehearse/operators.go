package rehearse

import (
	"fmt"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/rehearse/operator"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// noteOperators says what the release hands to programs that Berth does not model.
func (p *play) noteOperators() {
	custom, extensions := sets.New[string](), sets.New[string]()
	for object := range p.rendered {
		if p.isUnmodelled(object) {
			custom.Insert(object.GetKind())
		}
		if kind := object.GetKind(); kind == "APIService" || strings.HasSuffix(kind, "WebhookConfiguration") {
			extensions.Insert(kind + " " + object.GetName())
		}
	}
	p.skipOperatedPods()
	if p.cluster.Operated = len(custom) > 0; p.cluster.Operated {
		p.report(report.Finding{
			Code: "api/operator", Severity: report.Note,
			Message: fmt.Sprintf("what operators make from the release's custom resources is not checked: %s", strings.Join(sets.List(custom), ", ")),
		})
	}
	if len(extensions) > 0 {
		p.report(report.Finding{
			Code: "api/own-extension", Severity: report.Note,
			Message: fmt.Sprintf("what the release's own webhooks and APIs answer is not checked: %s", strings.Join(sets.List(extensions), ", ")),
		})
	}
}

// skipOperatedPods lists as unchecked each custom resource that this deployment applies and that may lead to pods.
func (p *play) skipOperatedPods() {
	applied := slices.Clone(p.Objects)
	for _, hook := range p.Hooks {
		if p.runs(hook) {
			applied = append(applied, hook.Object)
		}
	}
	for _, document := range applied {
		for _, object := range snapshot.Flatten(document.Unstructured) {
			if p.cluster.Err() != nil || !MayMakePods(object) || p.isModelled(object) {
				continue
			}
			if d, deploys := deployers[identify(object).kind]; deploys {
				p.cluster.SkipPart(d.what, *p.ref(object), d.why)
			} else {
				p.cluster.SkipPart("the pods", *p.ref(object), "an operator makes them, and Berth has no model of it")
			}
		}
	}
}

// runs reports whether the deployment gets to a hook. Argo CD runs those of an install and of an upgrade alike.
func (p *play) runs(hook Hook) bool {
	onUpgrade := slices.Contains(hook.Events, release.HookPreUpgrade) || slices.Contains(hook.Events, release.HookPostUpgrade)
	return p.runsEarlier(hook) || p.runsLater(hook) || p.Release == "" && onUpgrade && !p.Options.NoHooks
}

// isModelled is true of a custom resource that the controllers play, or else list as unchecked themselves.
func (p *play) isModelled(object *unstructured.Unstructured) bool {
	_, served := p.api.Mapping(object.GroupVersionKind())
	return served && operator.Models(object.GroupVersionKind())
}

// isUnmodelled is true of a custom resource of which an operator may make anything.
func (p *play) isUnmodelled(object Object) bool {
	if p.isModelled(object.Unstructured) {
		_, err := operator.PlanOf(object.Unstructured, nil)
		return err != nil
	}
	mapping, served := p.api.Mapping(object.GroupVersionKind())
	return served && mapping.Custom
}
