package stop

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/keda"
)

// ScalerSettings keep an autoscaler from raising its workload above a count. A HorizontalPodAutoscaler leaves
// a workload at zero alone, unless it may scale to zero itself.
func ScalerSettings(object *unstructured.Unstructured, count int) []workload.Setting {
	kind, least := object.GroupVersionKind().GroupKind(), keda.Number(object, 1, "minReplicas")
	switch {
	case kind == ScaledObject:
		return []workload.Setting{{Path: "metadata.annotations", Key: keda.PausedReplicas, Value: strconv.Itoa(count)}}
	case kind == Autoscaler && count > 0:
		return []workload.Setting{{Path: "spec.minReplicas", Value: int64(min(least, count))}, {Path: "spec.maxReplicas", Value: int64(count)}}
	case kind == Autoscaler && least == 0:
		return []workload.Setting{{Path: "spec.minReplicas", Value: int64(1)}}
	}
	return nil
}

// Scales reports whether an object is an autoscaler of a workload.
func Scales(scaler, target *unstructured.Unstructured) bool {
	ref, _, _ := unstructured.NestedStringMap(scaler.Object, "spec", "scaleTargetRef")
	return IsScaler(scaler) && ref["name"] == target.GetName() && cmp.Or(ref["kind"], "Deployment") == target.GetKind()
}
