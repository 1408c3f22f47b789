package queue

import (
	"fmt"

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
	for i := range groups {
		name := fmt.Sprintf("%s.workerGroupSpecs[%d].groupName", spec, i)
		r.refuseIf(valueAt(r.object, name) == "head", cause.QueueReservesGroupName, name)
	}
	if len(groups) >= maxPodSets {
		r.causes = append(r.causes, cause.Cause{Rule: cause.QueueTooManyPodSets, Detail: fmt.Sprint(maxPodSets), Fields: []string{spec + ".workerGroupSpecs"}})
	}
}
