package rehearse

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/cause"
)

const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	releaseAnnotation   = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
)

// checkOwnership returns the objects that Helm may apply, and whether it adopts any that exist outside the release.
func (h helm) checkOwnership(objects []*unstructured.Unstructured, previous map[cause.Ref]*unstructured.Unstructured) (allowed []*unstructured.Unstructured, adopts bool) {
	for _, object := range objects {
		ref, live := cause.RefTo(object), h.live(object)
		if live == nil && !h.api.Knows(ref.Kind, ref.Namespace) {
			h.api.AddGap(cause.Gap{Part: cause.ExistingObjects, Reason: cause.Unread, Detail: h.api.Snapshot().Unread(ref.Kind).Detail})
		}
		if live != nil && previous[ref] == nil && h.RollbackTo == 0 && h.unreadable == nil {
			if why, foreign := h.foreign(live); foreign && !h.Options.TakeOwnership {
				h.report(cause.Cause{Rule: cause.NotOwned, Object: ref, Fields: []string{"metadata.name"}, Notes: []cause.Note{why}})
				h.refuse(object)
				continue
			}
			adopts = true
		}
		allowed = append(allowed, object)
	}
	return allowed, adopts
}

// foreign says why a live object is not the release's. It names another release only within the workspace.
func (h helm) foreign(live *unstructured.Unstructured) (why cause.Note, foreign bool) {
	switch annotations := live.GetAnnotations(); {
	case annotations[releaseAnnotation] == "":
		return cause.Note{Topic: cause.NotMadeByHelm, Detail: releaseAnnotation}, true
	case annotations[namespaceAnnotation] != h.Namespace:
		return cause.Note{Topic: cause.OwnedElsewhere}, true
	case annotations[releaseAnnotation] != h.Name:
		return cause.Note{Topic: cause.OwnedByRelease, Detail: annotations[releaseAnnotation]}, true
	}
	return cause.Note{Topic: cause.LacksLabel, Detail: managedByLabel + "=Helm"}, live.GetLabels()[managedByLabel] != "Helm"
}

// Stamped returns a copy with Helm's marks of ownership. It shares all but its metadata with the object.
func (r Release) Stamped(object *unstructured.Unstructured) *unstructured.Unstructured {
	metadata := withEntries(object.Object["metadata"], nil)
	metadata["labels"] = withEntries(metadata["labels"], map[string]any{managedByLabel: "Helm"})
	metadata["annotations"] = withEntries(metadata["annotations"], map[string]any{releaseAnnotation: r.Name, namespaceAnnotation: r.Namespace})
	return &unstructured.Unstructured{Object: withEntries(object.Object, map[string]any{"metadata": metadata})}
}

func withEntries(original any, entries map[string]any) map[string]any {
	merged := map[string]any{}
	existing, _ := original.(map[string]any)
	maps.Copy(merged, existing)
	maps.Copy(merged, entries)
	return merged
}
