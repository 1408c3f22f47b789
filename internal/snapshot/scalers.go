package snapshot

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/workload/keda"
)

// The kinds that change a workload's replicas. Every check reads them, since one may exist for a release that does not state it.
var (
	HorizontalPodAutoscaler = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	ScaledObject            = schema.GroupKind{Group: keda.Group, Kind: "ScaledObject"}
)

// keepScaler keeps a ScaledObject's target and bounds. Its triggers may hold addresses and logins.
func keepScaler(object, kept *unstructured.Unstructured) {
	if spec, ok := object.Object["spec"].(map[string]any); ok && object.GroupVersionKind().GroupKind() == ScaledObject {
		kept.Object["spec"] = only(spec, "scaleTargetRef", "minReplicaCount", "maxReplicaCount", "idleReplicaCount")
	}
}
