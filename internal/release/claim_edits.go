package release

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/berth-sh/berth/internal/volume"
)

func (c *claims) api() dynamic.ResourceInterface {
	return c.Client.Resource(volume.ClaimResource).Namespace(c.Namespace)
}

// change stores an edit of a claim, if it makes a difference, together with the name of the claim's release.
func (c *claims) change(claim *unstructured.Unstructured, edit func(*unstructured.Unstructured)) error {
	return edited(c.ctx, c.api(), claim, func(claim *unstructured.Unstructured) {
		if volume.Origin(claim) != c.Name {
			annotate(claim, volume.ReleaseAnnotation, c.Name)
		}
		edit(claim)
	})
}

// delete goes by the version that was judged, since a claim without data may be bound a moment later.
func (c *claims) delete(claim *unstructured.Unstructured) error {
	options := metav1.NewPreconditionDeleteOptions(string(claim.GetUID()))
	if !c.mayDelete(claim.GetName()) {
		options = metav1.NewRVDeletionPrecondition(claim.GetResourceVersion())
	}
	err := c.api().Delete(c.ctx, claim.GetName(), *options)
	if apierrors.IsConflict(err) && !c.mayDelete(claim.GetName()) {
		return c.change(claim, c.markKept)
	}
	return unlessGone(err)
}

func (c *claims) markKept(claim *unstructured.Unstructured) {
	claim.SetOwnerReferences(nil)
	if claim.GetAnnotations()[volume.KeptAnnotation] != "" {
		return
	}
	annotate(claim, volume.KeptAnnotation, time.Now().UTC().Format(time.RFC3339))
	if n := len(c.before); n > 0 && c.before[n-1].Chart != nil && c.before[n-1].Chart.Metadata != nil {
		chart := c.before[n-1].Chart.Metadata
		annotate(claim, volume.ChartAnnotation, chart.Name+" "+chart.Version)
	}
}

// unpin leaves a claim that is in use to its retention policy again. Owners that are going must not outlast the pin.
func unpin(claim *unstructured.Unstructured, find volume.Lookup) {
	if owners := claim.GetOwnerReferences(); slices.ContainsFunc(owners, volume.IsPin) {
		owners = slices.DeleteFunc(owners, func(ref metav1.OwnerReference) bool { return !find.Holds(ref) })
		claim.SetOwnerReferences(append([]metav1.OwnerReference(nil), owners...))
	}
	unstructured.RemoveNestedField(claim.Object, "metadata", "annotations", volume.KeptAnnotation)
	unstructured.RemoveNestedField(claim.Object, "metadata", "annotations", volume.ChartAnnotation)
}

func annotate(object *unstructured.Unstructured, key, value string) {
	_ = set(object, value, "metadata", "annotations", key) // The API server stores annotations as a map.
}

// set also copes with the null that a template leaves for an empty map.
func set(object *unstructured.Unstructured, value any, path ...string) error {
	parent := path[:len(path)-1]
	if found, _, _ := unstructured.NestedFieldNoCopy(object.Object, parent...); found == nil {
		unstructured.RemoveNestedField(object.Object, parent...)
	}
	return unstructured.SetNestedField(object.Object, value, path...)
}

// edited starts from the object as it was read, and reads it again if someone else has changed it.
func edited(ctx context.Context, api dynamic.ResourceInterface, object *unstructured.Unstructured, edit func(*unstructured.Unstructured)) error {
	return unlessGone(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		changed := object.DeepCopy()
		if edit(changed); equality.Semantic.DeepEqual(object, changed) {
			return nil
		}
		_, err := api.Update(ctx, changed, metav1.UpdateOptions{FieldManager: "berth"})
		if apierrors.IsConflict(err) {
			fresh, readErr := api.Get(ctx, object.GetName(), metav1.GetOptions{})
			if readErr != nil {
				return readErr
			}
			object = fresh
		}
		return err
	}))
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
