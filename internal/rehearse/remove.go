package rehearse

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/report"
)

// removeDropped deletes what the base revision had and this one has not, after all else is applied.
func (p *play) removeDropped(previous map[identity]*unstructured.Unstructured) {
	for _, document := range p.Objects {
		for _, object := range flatten(document.Unstructured) {
			if resolved := p.api.Resolve(object).Object; resolved != nil {
				delete(previous, identify(resolved))
			}
		}
	}
	for _, object := range p.manifest {
		resolved := p.api.Resolve(object).Object
		if resolved == nil || previous[identify(resolved)] == nil {
			continue
		}
		if live, id := p.live(resolved), identify(resolved); live != nil && live.GetAnnotations()["helm.sh/resource-policy"] != "keep" {
			p.cluster.Delete(id.kind, id.namespace, id.name)
			p.warnOfLoss(live)
		}
	}
}

func (p *play) warnOfLoss(removed *unstructured.Unstructured) {
	if removed.GetKind() == "PersistentVolumeClaim" {
		p.report(report.Finding{
			Code: "upgrade/claim-removed", Severity: report.Warning, Object: p.ref(removed),
			Message: fmt.Sprintf("%s is no longer in the release, so Helm deletes it, and usually its data", p.ref(removed)),
			Help:    "to keep it, first annotate it with helm.sh/resource-policy=keep",
		})
	}
}
