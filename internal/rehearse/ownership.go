package rehearse

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse/shim"
	"github.com/berth-sh/berth/internal/report"
)

const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	releaseAnnotation   = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
)

// checkOwnership returns the objects that Helm may apply, and whether it adopts any that exist outside the release.
func (p *play) checkOwnership(objects []*unstructured.Unstructured, previous map[identity]*unstructured.Unstructured) (allowed []*unstructured.Unstructured, adopts bool) {
	for _, object := range objects {
		id := identify(object)
		live := p.live(object)
		if live == nil && !p.api.Knows(id.kind, id.namespace) {
			p.api.Skip(shim.Gap("objects that exist already", p.cluster.Snapshot.Gap(id.kind).Why))
		}
		if live != nil && previous[id] == nil && p.RollbackTo == 0 && p.unreadable == nil {
			if !p.Options.TakeOwnership && !p.owns(live) {
				p.report(p.notOwned(live))
				p.cluster.Refused(object)
				continue
			}
			adopts = true
		}
		allowed = append(allowed, object)
	}
	return allowed, adopts
}

func (p *play) owns(live *unstructured.Unstructured) bool {
	annotations := live.GetAnnotations()
	return live.GetLabels()[managedByLabel] == "Helm" && annotations[releaseAnnotation] == p.Release && annotations[namespaceAnnotation] == p.Namespace
}

// notOwned names the other release only within the workspace.
func (p *play) notOwned(live *unstructured.Unstructured) report.Finding {
	f := report.Finding{
		Code: "upgrade/not-owned", Severity: report.Error, Object: p.ref(live), Fields: []string{"metadata.name"},
		Message: fmt.Sprintf("%s already exists, and is not part of release %s", p.ref(live), p.Release),
		Help:    "give it another name, delete the existing one, or pass --take-ownership",
	}
	switch annotations := live.GetAnnotations(); {
	case annotations[releaseAnnotation] == "":
		f.Notes = []string{"it was not made by Helm, or only as a hook: it lacks the annotation " + releaseAnnotation}
	case annotations[namespaceAnnotation] != p.Namespace:
		f.Notes = []string{"it belongs to a release in another namespace"}
	case annotations[releaseAnnotation] != p.Release:
		f.Notes = []string{"it belongs to release " + annotations[releaseAnnotation]}
	default:
		f.Notes = []string{"it lacks the label " + managedByLabel + "=Helm"}
	}
	return f
}

// Stamped returns a copy with Helm's marks of ownership. It shares all but its metadata with the object.
func (d Deployment) Stamped(object *unstructured.Unstructured) *unstructured.Unstructured {
	metadata := withEntries(object.Object["metadata"], nil)
	metadata["labels"] = withEntries(metadata["labels"], map[string]any{managedByLabel: "Helm"})
	metadata["annotations"] = withEntries(metadata["annotations"], map[string]any{releaseAnnotation: d.Release, namespaceAnnotation: d.Namespace})
	return &unstructured.Unstructured{Object: withEntries(object.Object, map[string]any{"metadata": metadata})}
}

func withEntries(original any, entries map[string]any) map[string]any {
	merged := map[string]any{}
	existing, _ := original.(map[string]any)
	maps.Copy(merged, existing)
	maps.Copy(merged, entries)
	return merged
}
