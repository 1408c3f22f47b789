package release

import (
	"errors"
	"io"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/kubernetes/scheme"
)

// cluster is Helm's client. It applies a revision only once, and waits in Berth's way.
type cluster struct {
	kube.Interface
	attempt *attempt
}

// Build leaves validation to the API server. Helm would download the OpenAPI documents only to learn that it may.
func (c cluster) Build(manifest io.Reader, _ bool) (kube.ResourceList, error) {
	return c.Interface.Build(manifest, false)
}

func (c cluster) Create(objects kube.ResourceList, options ...kube.ClientCreateOption) (*kube.Result, error) {
	if isApplied(c.attempt.records.made) {
		return &kube.Result{}, nil
	}
	return c.Interface.Create(objects, options...)
}

// Update hides from Helm the objects that it would otherwise delete, and that must stay.
func (c cluster) Update(original, target kube.ResourceList, options ...kube.ClientUpdateOption) (*kube.Result, error) {
	if isApplied(c.attempt.records.made) {
		return &kube.Result{}, nil
	}
	original = original.Filter(func(info *resource.Info) bool { return !c.attempt.claims.mustKeep(info) || target.Contains(info) })
	hidden, err := c.prepare(original, target)
	if err != nil {
		return &kube.Result{}, err
	}
	return c.Interface.Update(original.Difference(hidden), target.Difference(hidden), options...)
}

// prepare does the part of a stop that Helm cannot, and returns the objects that Helm must leave alone.
func (c cluster) prepare(original, target kube.ResourceList) (kube.ResourceList, error) {
	a := c.attempt
	if a.Verb != Stop && a.Verb != Resume {
		if a.records.resumed == nil {
			return nil, nil
		}
		return a.createdEarlier(target)
	}
	held, err := a.deactivatedAmong(target)
	if err != nil || a.Verb == Resume {
		return held, err
	}
	dropped := original.Difference(target).Filter(a.mayRemove)
	return slices.Concat(held, dropped, target.Filter(hasRevokedKind)), errors.Join(a.pauseOtherScalers(target), a.remove(dropped))
}

// hasRevokedKind is true of a custom resource whose kind the workspace has lost. It can be deleted but not changed, so a stop leaves it alone.
func hasRevokedKind(info *resource.Info) bool {
	if scheme.Scheme.IsGroupRegistered(kindOf(info).Group) {
		return false
	}
	_, err := resource.NewHelper(info.Client, info.Mapping).DryRun(true).Patch(info.Namespace, info.Name, types.MergePatchType, []byte("{}"), nil)
	return apierrors.IsForbidden(err)
}

func (c cluster) Delete(objects kube.ResourceList, policy metav1.DeletionPropagation) (*kube.Result, []error) {
	if objects = c.attempt.claims.withoutKept(objects); len(objects) == 0 {
		return &kube.Result{}, nil
	}
	return c.Interface.Delete(objects, policy)
}

func (c cluster) GetWaiter(kube.WaitStrategy) (kube.Waiter, error) {
	return waiter{attempt: c.attempt}, nil
}

// waiter has the two waits that Helm's actions call when they run no hooks and wait for Jobs.
type waiter struct {
	kube.Waiter
	attempt *attempt
}

// WaitForDelete is called once an uninstall has deleted the objects.
func (w waiter) WaitForDelete(objects kube.ResourceList, _ time.Duration) error {
	return w.attempt.finishUninstall(objects)
}

// WaitWithJobs is called once the objects are applied.
func (w waiter) WaitWithJobs(objects kube.ResourceList, _ time.Duration) error {
	a, revision := w.attempt, w.attempt.records.made
	if !isApplied(revision) {
		if err := a.removeLeftovers(objects); err != nil {
			return err
		}
		if a.Verb == Stop {
			return a.awaitStopped(objects)
		}
		if err := errors.Join(a.resumeOtherScalers(), a.records.markApplied()); err != nil {
			return err
		}
	}
	post := a.nextHooks(revision)
	if !post.started() {
		if err := a.awaitReady(revision.Version); err != nil {
			return err
		}
	}
	return post.run()
}
