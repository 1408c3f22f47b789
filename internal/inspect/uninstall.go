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
	neededBy := func(own bool) bool {
		return slices.ContainsFunc(v.found.Workloads, func(w volume.Workload) bool {
			return w.Needs(claim.GetName()) && !w.Finished() && v.found.Stays(w.Unstructured) && (v.found.ReleaseOf(w.Unstructured) == name) == own
		})
	}
	own := v.found.ReleaseOfClaim(claim) == name || labelled == name && claim.GetAnnotations()[release.HookAnnotation] != ""
	switch {
	case claim.GetDeletionTimestamp() != nil, !own && !neededBy(true):
		return ""
	case !own || neededBy(false):
		return instance.FateShared
	case !volume.HoldsData(claim):
		return instance.FateDeleted
	}
	return instance.FateKept
}
