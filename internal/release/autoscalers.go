package release

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/keda"
)

var scaledObject = schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}

// autoscalerStop keeps an autoscaler from bringing pods back. A HorizontalPodAutoscaler leaves a workload
// at zero alone, unless it may scale to zero itself.
func autoscalerStop(object *unstructured.Unstructured) []workload.Setting {
	switch object.GroupVersionKind().GroupKind().String() {
	case scaledObject.String():
		return []workload.Setting{{Path: "metadata.annotations", Key: keda.PausedReplicas, Value: "0"}}
	case "HorizontalPodAutoscaler.autoscaling":
		if least, found, _ := unstructured.NestedInt64(object.Object, "spec", "minReplicas"); found && least == 0 {
			return []workload.Setting{{Path: "spec.minReplicas", Value: int64(1)}}
		}
	}
	return nil
}

// pauseOtherScalers pauses the ScaledObjects that were made beside the release, for workloads of its own.
func (a *attempt) pauseOtherScalers(objects kube.ResourceList) error {
	return a.annotateScalers(map[string]*string{keda.PausedReplicas: new("0"), keda.StoppedBy: &a.Name}, func(scaler *unstructured.Unstructured) bool {
		target, _, _ := unstructured.NestedStringMap(scaler.Object, "spec", "scaleTargetRef")
		return workload.AppliedBy(scaler) != a.Name && scaler.GetAnnotations()[keda.PausedReplicas] == "" && slices.ContainsFunc(objects, func(info *resource.Info) bool {
			return info.Name == target["name"] && kindOf(info).Kind == cmp.Or(target["kind"], "Deployment")
		})
	})
}

func (a *attempt) resumeOtherScalers() error {
	return a.annotateScalers(map[string]*string{keda.PausedReplicas: nil, keda.StoppedBy: nil}, func(scaler *unstructured.Unstructured) bool {
		return scaler.GetAnnotations()[keda.StoppedBy] == a.Name
	})
}

func (a *attempt) annotateScalers(annotations map[string]*string, chosen func(*unstructured.Unstructured) bool) error {
	scalers, served := a.served(scaledObject)
	if !served {
		return nil
	}
	all, err := a.claims.List(a.ctx, scalers)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil
	}
	patch, marshalErr := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": annotations}})
	for _, scaler := range all {
		if chosen(scaler) {
			_, patchErr := a.clients.Dynamic.Resource(scalers).Namespace(a.Namespace).Patch(a.ctx, scaler.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "berth"})
			err = errors.Join(err, patchErr)
		}
	}
	return errors.Join(err, marshalErr)
}

// served is where the cluster has a kind, if it has.
func (a *attempt) served(kind schema.GroupKind) (schema.GroupVersionResource, bool) {
	mapping, err := a.claims.Mapper.RESTMapping(kind)
	if err != nil {
		return schema.GroupVersionResource{}, false
	}
	return mapping.Resource, true
}
