package rehearse

import (
	"fmt"
	"strings"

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

func (p *play) isCustom(object Object) bool {
	mapping, served := p.api.Mapping(object.GroupVersionKind())
	return served && mapping.Custom
}
