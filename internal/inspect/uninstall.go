package inspect

import (
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/volume"
)

// fate is what an uninstall does with a claim, by the rules of the worker that settles it. It is "" if the release has no part in the claim.
func (v *Volumes) fate(claim *unstructured.Unstructured, labelled, name string) string {
	var mounts, othersNeed bool
	for _, w := range v.found.Workloads {
		if w.Needs(claim.GetName()) && !w.Finished() && v.found.Stays(w.Unstructured) {
			user := v.found.ReleaseOf(w.Unstructured)
			// Helm does not mark a hook with its release. It may be this one's, and go, so no promise rests on it.
			hook := slices.ContainsFunc(append(v.found.Owners(w.Unstructured), w.Unstructured), isHook)
			mounts, othersNeed = mounts || user == name, othersNeed || user != name && !hook
		}
	}
	own := v.found.ReleaseOfClaim(claim) == name || labelled == name && isHook(claim)
	switch {
	case claim.GetDeletionTimestamp() != nil, !own && !mounts:
		return ""
	case !own || othersNeed:
		return instance.FateShared
	case !volume.HoldsData(claim):
		return instance.FateDeleted
	}
	return instance.FateKept
}

func isHook(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()[release.HookAnnotation] != ""
}
