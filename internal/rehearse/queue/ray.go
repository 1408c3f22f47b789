package queue

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
)

var (
	rayClusterKind = schema.GroupKind{Group: "ray.io", Kind: "RayCluster"}
	rayJobKind     = schema.GroupKind{Group: "ray.io", Kind: "RayJob"}
	rayServiceKind = schema.GroupKind{Group: "ray.io", Kind: "RayService"}
	// raySpecs are where each kind holds the spec of its cluster.
	raySpecs = map[schema.GroupKind]string{rayClusterKind: "spec", rayJobKind: "spec.rayClusterSpec", rayServiceKind: "spec.rayClusterConfig"}
)

// checkRay refuses what Kueue cannot count or cannot stop.
func (r *review) checkRay() {
	spec := raySpecs[r.kind]
	if r.kind == rayJobKind {
		if selector, _ := valueAt(r.object, "spec.clusterSelector").(map[string]any); len(selector) > 0 {
			r.refuseIf(valueAt(r.object, spec) != nil, cause.QueueRefusesSharedCluster, "spec.clusterSelector")
			return
		}
		r.refuseIf(valueAt(r.object, "spec.shutdownAfterJobFinishes") != true, cause.QueueNeedsShutdown, "spec.shutdownAfterJobFinishes")
	}
	elastic := r.object.GetAnnotations()[Prefix+"elastic-job"] == "true"
	r.refuseIf(valueAt(r.object, spec+".enableInTreeAutoscaling") == true && !elastic, cause.QueueRefusesAutoscaling, spec+".enableInTreeAutoscaling")
	groups, _ := valueAt(r.object, spec+".workerGroupSpecs").([]any)
	params := []string{spec + ".headGroupSpec.rayStartParams"}
	for i := range groups {
		group := fmt.Sprintf("%s.workerGroupSpecs[%d]", spec, i)
		r.refuseIf(valueAt(r.object, group+".groupName") == "head", cause.QueueReservesGroupName, group+".groupName")
		params = append(params, group+".rayStartParams")
	}
	if params = slices.DeleteFunc(params, func(path string) bool { return valueAt(r.object, path) != nil }); len(params) > 0 && r.patchesRay() {
		r.causes = append(r.causes, cause.Cause{Rule: cause.QueueNeedsStartParams, Fields: params})
	}
	if len(groups) >= maxPodSets {
		r.causes = append(r.causes, cause.Cause{Rule: cause.QueueTooManyPodSets, Detail: fmt.Sprint(maxPodSets), Fields: []string{spec + ".workerGroupSpecs"}})
	}
}

// patchesRay is false if the webhook finds nothing to set. It then sends no patch, and so writes no null either.
func (r *review) patchesRay() bool {
	suspend := "spec.suspend"
	if r.kind == rayServiceKind {
		suspend = raySpecs[r.kind] + ".suspend"
	}
	return r.before == nil && (!r.labelled || valueAt(r.object, suspend) != true)
}
