// Package running changes what makes the pods of a live release, without Helm and without a revision: it stops them,
// resumes them, and withdraws those that a failed operation has left waiting. Every step can be repeated, since all
// that it remembers is on the objects themselves.
package running

import (
	"context"
	"fmt"
	"time"

	helm "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// Release is a Helm release in a namespace, as its tenant may read and change it.
type Release struct {
	Name, Namespace string
	Clients         *kube.Clients
	Mapper          meta.RESTMapper
	Owners          *kube.OwnerReader
	Kinds           workload.Registry
	// Revisions are those that can be read, oldest first. Without any, Helm's marks alone tell the release's objects.
	Revisions []*helm.Release
	// Tops gives the release's object that a pod descends from, where the tenant may not read every owner in between.
	Tops map[types.UID]metav1.OwnerReference
	// Spare, if set, is true of the objects that must be left as they are.
	Spare func(*unstructured.Unstructured) bool
}

// contended outlasts a controller that answers each change of an object with some of its status.
var contended = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.4, Jitter: 0.5}

func (r *Release) api(kind schema.GroupVersionKind) (dynamic.ResourceInterface, error) {
	mapping, err := r.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	return r.Clients.Dynamic.Resource(mapping.Resource).Namespace(r.Namespace), nil
}

// list gives nothing for a kind that the cluster lacks, or that the tenant may not read. An empty version is any.
func (r *Release) list(ctx context.Context, kind schema.GroupVersionKind) ([]*unstructured.Unstructured, error) {
	api, err := r.api(kind)
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found, err := api.List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(found.Items))
	for i := range found.Items {
		objects[i] = &found.Items[i]
	}
	return objects, nil
}

// change stores an edit under Helm's field manager, and leaves the result in object. It also finishes one that was interrupted.
func (r *Release) change(ctx context.Context, object *unstructured.Unstructured, edit func(*unstructured.Unstructured) error) error {
	// An abort must not come between the two writes.
	ctx, before := context.WithoutCancel(ctx), stop.Of(object)
	if err := r.update(ctx, object, edit); err != nil {
		return err
	}
	return r.update(ctx, object, func(object *unstructured.Unstructured) error { return stop.HandOver(object, before) })
}

// handOver finishes the changes that an earlier attempt was killed in. An object that refuses tells of that when it is changed.
func (r *Release) handOver(ctx context.Context, own []*unstructured.Unstructured) {
	for _, object := range own {
		if stop.Unhanded(object) {
			_ = r.change(ctx, object, always(func(*unstructured.Unstructured) {}))
		}
	}
}

func (r *Release) update(ctx context.Context, object *unstructured.Unstructured, edit func(*unstructured.Unstructured) error) error {
	api, err := r.api(object.GroupVersionKind())
	if err != nil {
		return err
	}
	return unlessGone(retry.RetryOnConflict(contended, func() error {
		changed := object.DeepCopy()
		if err := edit(changed); err != nil || equality.Semantic.DeepEqual(object, changed) {
			return err
		}
		stored, err := api.Update(ctx, changed, metav1.UpdateOptions{FieldManager: stop.Manager})
		if apierrors.IsConflict(err) {
			var readErr error
			if stored, readErr = api.Get(ctx, object.GetName(), metav1.GetOptions{}); readErr != nil {
				return readErr
			}
		}
		if stored != nil {
			*object = *stored
		}
		return err
	}))
}

// always makes an edit of a function that cannot fail.
func always(edit func(*unstructured.Unstructured)) func(*unstructured.Unstructured) error {
	return func(object *unstructured.Unstructured) error {
		edit(object)
		return nil
	}
}

// delete lets the object outlast its pods, so that it shows whose those are.
func (r *Release) delete(ctx context.Context, object *unstructured.Unstructured) error {
	api, err := r.api(object.GroupVersionKind())
	if err != nil || object.GetDeletionTimestamp() != nil {
		return err
	}
	options := metav1.NewPreconditionDeleteOptions(string(object.GetUID()))
	if len(r.Kinds.PodSets(object)) > 0 && kindOf(object) != workload.PodKind {
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	if err = api.Delete(ctx, object.GetName(), *options); apierrors.IsConflict(err) {
		return nil // Another has its name by now.
	}
	return unlessGone(err)
}

// revoked is true of a custom resource whose kind the workspace has lost. It can be deleted, but not changed.
func (r *Release) revoked(ctx context.Context, object *unstructured.Unstructured, refusal error) bool {
	api, err := r.api(object.GroupVersionKind())
	if err != nil || !apierrors.IsForbidden(refusal) || isBuiltIn(object) {
		return false
	}
	_, err = api.Patch(ctx, object.GetName(), types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
	return apierrors.IsForbidden(err)
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// refused names the object that an error, if there is one, is about.
func refused(verb string, object *unstructured.Unstructured, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("could not %s %s: %w", verb, nameOf(object), err)
}
