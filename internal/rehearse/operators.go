package rehearse

import (
	"fmt"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/report"
)

// noteOperators says what the release hands to programs that Berth does not model.
func (p *play) noteOperators() {
	custom, extensions := sets.New[string](), sets.New[string]()
	for object := range p.rendered {
		if p.isCustom(object) {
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
		for _, object := range flatten(document.Unstructured) {
			if p.cluster.Err() != nil || !MayMakePods(object) {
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

func (p *play) isCustom(object Object) bool {
	mapping, served := p.api.Mapping(object.GroupVersionKind())
	return served && mapping.Custom
}
