package diagnose

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/rehearse"
	model "github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/apps"
	"github.com/berth-sh/berth/internal/workload/batch"
)

// commonParts are what operators make most. One whose pods are all refused is not found by following owners up from pods.
var commonParts = []schema.GroupKind{apps.Deployment.GroupKind(), apps.StatefulSet.GroupKind(), apps.DaemonSet.GroupKind(), batch.Job.GroupKind()}

// kindsBelow are the kinds to list for declared objects: their own, pods, and those in between.
func kindsBelow(objects []declared, kinds model.Registry) sets.Set[schema.GroupKind] {
	var below []schema.GroupKind
	for _, d := range objects {
		kind := d.workloadKind()
		if kind != nil {
			below = append(below, kind.GroupKind())
		}
		if kind != nil || !d.builtIn() {
			below = append(below, model.PodKind)
		}
		if !d.builtIn() && (kind != nil || rehearse.MayMakePods(d.Unstructured)) {
			below = append(below, commonParts...)
		}
	}
	for i := 0; i < len(below); i++ {
		for _, made := range kinds.Get(below[i]).Makes {
			if !slices.Contains(below, made) && kinds.Get(made) != nil {
				below = append(below, made)
			}
		}
	}
	return sets.New(below...)
}

// readRelated reads what only some releases need, as the first reading shows: devices, requests to Kueue, and owners of any kind.
func (r *Release) readRelated(ctx context.Context, o *observation, namespace string, objects []declared, requests requestLister) error {
	operated := slices.ContainsFunc(objects, func(d declared) bool { return !d.builtIn() })
	if slices.ContainsFunc(o.pods(), func(pod *corev1.Pod) bool { return len(pod.Spec.ResourceClaims) > 0 && pod.Spec.NodeName == "" }) {
		if err := r.readDeviceClaims(ctx, o, namespace); err != nil {
			return err
		}
	}
	if operated || o.mayBeQueued() {
		if err := o.readRequests(ctx, requests); err != nil {
			return err
		}
	}
	if !operated {
		return nil
	}
	return r.owners.Complete(ctx, namespace, o.owners)
}

// mayBeQueued allows for a Kueue that also manages what names no queue.
func (o *observation) mayBeQueued() bool {
	return o.namesQueue() || len(o.live[batch.Job.GroupKind()]) > 0 || slices.ContainsFunc(o.pods(), gatedByKueue)
}

func (o *observation) namesQueue() bool {
	for _, objects := range o.live {
		if slices.ContainsFunc(objects, func(object metav1.Object) bool { return object.GetLabels()[kueue.QueueLabel] != "" }) {
			return true
		}
	}
	return false
}

type requestLister = func(context.Context, metav1.ListOptions) ([]*kueue.Workload, error)

func (o *observation) readRequests(ctx context.Context, list requestLister) error {
	requests, err := list(ctx, metav1.ListOptions{})
	switch {
	case apierrors.IsForbidden(err) && o.namesQueue():
		o.refused.Insert("Workload")
	case err == nil:
		o.hasKueue, o.requests = true, append(o.requests, requests...)
	case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		return err
	}
	for _, request := range requests {
		o.owners[request.UID] = request
	}
	return nil
}

func (r *Release) readDeviceClaims(ctx context.Context, o *observation, namespace string) error {
	claims, err := r.client.ResourceV1().ResourceClaims(namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		o.refused.Insert("ResourceClaim")
		return nil
	} else if err != nil {
		return err
	}
	for i := range claims.Items {
		o.deviceClaims = append(o.deviceClaims, &claims.Items[i])
	}
	return nil
}
