package running

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// Resume creates again what a stop has deleted, and puts back what it has changed. One object that refuses does not
// keep the others stopped. The caller reactivates Kueue's Workloads.
func (r *Release) Resume(ctx context.Context, plan rehearse.Resumption) error {
	found, err := r.takeInventory(ctx)
	if err != nil {
		return err
	}
	r.handOver(ctx, found.own)
	for _, manifest := range plan.Creatable() {
		if live := found.all.like(manifest.Unstructured); live == nil {
			err = errors.Join(err, refused("create", manifest.Unstructured, r.create(ctx, manifest.Unstructured)))
		} else if live.GetDeletionTimestamp() != nil {
			err = errors.Join(err, fmt.Errorf("%s is still being deleted: resume again once it has gone", nameOf(live)))
		}
	}
	// Autoscalers come last.
	for _, object := range slices.Backward(found.own) {
		if plan.Restores(object) {
			err = errors.Join(err, r.resumeObject(ctx, object))
		}
	}
	return errors.Join(err, r.ResumeOtherScalers(ctx))
}

func (r *Release) resumeObject(ctx context.Context, object *unstructured.Unstructured) error {
	return refused("resume", object, r.change(ctx, object, always(func(object *unstructured.Unstructured) {
		if len(stop.Of(object).Fields) > 0 {
			stop.Restore(object)
		}
	})))
}

func (r *Release) create(ctx context.Context, manifest *unstructured.Unstructured) error {
	api, err := r.api(manifest.GroupVersionKind())
	if err != nil {
		return err
	}
	stamped := rehearse.Release{Name: r.Name, Namespace: r.Namespace}.Stamped(manifest)
	_, err = api.Apply(ctx, manifest.GetName(), stamped, metav1.ApplyOptions{FieldManager: stop.HelmManager})
	return err
}

// Conclude starts what is still switched off of the objects that Helm has just applied, as the cluster answered with them.
func (r *Release) Conclude(ctx context.Context, applied []*unstructured.Unstructured, manifest string) (err error) {
	r.handOver(ctx, applied)
	applied = objects(applied).where(func(object *unstructured.Unstructured) bool { return !stop.Of(object).Empty() })
	if len(applied) == 0 {
		return nil
	}
	stated := parse(manifest)
	for _, object := range applied {
		if manifest := stated.like(object); manifest != nil {
			err = errors.Join(err, refused("start", object, r.change(ctx, object, always(func(object *unstructured.Unstructured) { stop.Conclude(object, manifest) }))))
		}
	}
	return err
}

// ResumeHooks starts the workloads that earlier hooks have left to run, and that Helm does not apply again.
func (r *Release) ResumeHooks(ctx context.Context) error {
	found, err := r.takeInventory(ctx)
	if err != nil {
		return err
	}
	for _, object := range found.own {
		if kind := r.Kinds.Of(object); isHook(object) && kind != nil && !kind.RunsOnce {
			err = errors.Join(err, r.resumeObject(ctx, object))
		}
	}
	return err
}
