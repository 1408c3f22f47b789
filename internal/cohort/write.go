package cohort

import (
	"context"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/berth-sh/berth/internal/kube"
)

// put makes an object of the cohort's as wanted. It reads afresh after a conflict, as Kueue writes the status all the time.
func (s *survey) put(ctx context.Context, kind schema.GroupVersionResource, wanted *unstructured.Unstructured) error {
	api, stored := s.Dynamic.Resource(kind).Namespace(wanted.GetNamespace()), s.find(kind, wanted.GetNamespace(), wanted.GetName())
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		err := s.putOver(ctx, kind, wanted, stored)
		if raced(err) {
			stored, _ = api.Get(ctx, wanted.GetName(), metav1.GetOptions{}) // Without it, the next attempt creates.
		}
		return err
	})
}

func (c Cohort) putOver(ctx context.Context, kind schema.GroupVersionResource, wanted, stored *unstructured.Unstructured) error {
	api := c.Dynamic.Resource(kind).Namespace(wanted.GetNamespace())
	switch {
	case stored == nil:
	case !c.owns(stored):
		return errors.New("there is a " + wanted.GetKind() + " " + wanted.GetName() + " " + notOurs)
	case stored.GetDeletionTimestamp() != nil, target(stored) != target(wanted):
		if err := c.drop(ctx, kind, stored); err != nil {
			return err
		}
	default:
		mended := mend(stored, wanted)
		if equality.Semantic.DeepEqual(stored, mended) {
			return nil
		}
		_, err := api.Update(ctx, mended, metav1.UpdateOptions{FieldManager: kube.Apply.FieldManager})
		return err
	}
	_, err := api.Create(ctx, wanted, metav1.CreateOptions{FieldManager: kube.Apply.FieldManager})
	return err
}

// target is a LocalQueue's ClusterQueue, which cannot be changed.
func target(object *unstructured.Unstructured) string {
	name, _, _ := unstructured.NestedString(object.Object, "spec", "clusterQueue")
	return name
}

func mend(stored, wanted *unstructured.Unstructured) *unstructured.Unstructured {
	mended := stored.DeepCopy()
	mended.Object["spec"] = wanted.Object["spec"]
	mended.SetLabels(labels.Merge(stored.GetLabels(), wanted.GetLabels()))
	annotations := stored.GetAnnotations()
	delete(annotations, outsideAnnotation)
	delete(annotations, guaranteedAnnotation)
	if annotations = labels.Merge(annotations, wanted.GetAnnotations()); len(annotations) == 0 {
		annotations = nil
	}
	mended.SetAnnotations(annotations)
	return mended
}

// drop deletes an object at once. Kueue's finalizer would keep it, and closed, for as long as anything that it admitted runs.
// What runs is not stopped, and counts again in a ClusterQueue of the same name.
func (c Cohort) drop(ctx context.Context, kind schema.GroupVersionResource, object metav1.Object) error {
	err := c.Dynamic.Resource(kind).Namespace(object.GetNamespace()).Delete(ctx, object.GetName(), *metav1.NewPreconditionDeleteOptions(string(object.GetUID())))
	if err == nil {
		err = c.dropFinalizers(ctx, kind, object)
	}
	return unlessGone(err)
}

func (c Cohort) dropFinalizers(ctx context.Context, kind schema.GroupVersionResource, object metav1.Object) error {
	return c.patch(ctx, kind, object, fields{"metadata": fields{"uid": object.GetUID(), "finalizers": nil}})
}

// patch passes over an object that has gone.
func (c Cohort) patch(ctx context.Context, kind schema.GroupVersionResource, object metav1.Object, change fields) error {
	text, err := json.Marshal(change)
	if err == nil {
		_, err = c.Dynamic.Resource(kind).Namespace(object.GetNamespace()).Patch(ctx, object.GetName(), types.MergePatchType, text, metav1.PatchOptions{FieldManager: kube.Apply.FieldManager})
	}
	return unlessGone(err)
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
