package running

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/workload/keda"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// otherScalers are the ScaledObjects that were made beside the release, for some of its workloads.
func (found *inventory) otherScalers(targets ...*unstructured.Unstructured) objects {
	return found.all.where(func(scaler *unstructured.Unstructured) bool {
		return kindOf(scaler) == stop.ScaledObject && !slices.Contains(found.own, scaler) &&
			slices.ContainsFunc(targets, func(target *unstructured.Unstructured) bool { return stop.Scales(scaler, target) })
	})
}

// pauseOther holds such a ScaledObject at a count, unless its owner has paused it. Helm has no part in it.
func (r *Release) pauseOther(ctx context.Context, scaler *unstructured.Unstructured, count int) error {
	return r.update(ctx, scaler, func(scaler *unstructured.Unstructured) error {
		if annotations := scaler.GetAnnotations(); annotations[keda.PausedReplicas] != "" && annotations[stop.Annotation] != r.Name {
			return nil
		}
		return errors.Join(unstructured.SetNestedField(scaler.Object, strconv.Itoa(count), "metadata", "annotations", keda.PausedReplicas),
			unstructured.SetNestedField(scaler.Object, r.Name, "metadata", "annotations", stop.Annotation))
	})
}

// ResumeOtherScalers ends the pauses of the ScaledObjects that were made beside the release.
func (r *Release) ResumeOtherScalers(ctx context.Context) error {
	scalers, err := r.list(ctx, stop.ScaledObject.WithVersion(""))
	for _, scaler := range scalers {
		err = errors.Join(err, refused("resume", scaler, r.update(ctx, scaler, always(func(scaler *unstructured.Unstructured) {
			if scaler.GetAnnotations()[stop.Annotation] == r.Name {
				unstructured.RemoveNestedField(scaler.Object, "metadata", "annotations", keda.PausedReplicas)
				unstructured.RemoveNestedField(scaler.Object, "metadata", "annotations", stop.Annotation)
			}
		}))))
	}
	return err
}
