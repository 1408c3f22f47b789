package release

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/engine"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/statusreaders"
	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-sh/berth/internal/workload/apps"
)

// cluster is Helm's client, with waits that report progress and can be aborted.
type cluster struct {
	kube.Interface
	waiters kube.InterfaceWaitOptions
	mapper  meta.RESTMapper
	attempt *attempt
}

// Build leaves validation to the API server. Helm would download the OpenAPI documents only to learn that it may.
func (c cluster) Build(manifest io.Reader, _ bool) (kube.ResourceList, error) {
	return c.Interface.Build(manifest, false)
}

// Update hides from Helm the objects that it would otherwise delete, and that must stay.
func (c cluster) Update(original, target kube.ResourceList, options ...kube.ClientUpdateOption) (*kube.Result, error) {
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

// deployments judges a Deployment as Helm's reader does, without listing its ReplicaSets and pods at every event.
type deployments struct{ engine.StatusReader }

func (deployments) Supports(kind schema.GroupKind) bool { return kind == apps.Deployment.GroupKind() }

// helmWait is not for hooks, among which Helm does not wait for a Deployment.
func (c cluster) helmWait(ctx context.Context, objects kube.ResourceList) error {
	if len(objects) == 0 {
		return nil
	}
	helms, err := c.waiters.GetWaiterWithOptions(kube.StatusWatcherStrategy, kube.WithWaitContext(ctx),
		kube.WithKStatusReaders(deployments{statusreaders.NewGenericStatusReader(c.mapper, status.Compute)}))
	if err != nil {
		return err
	}
	return helms.WaitWithJobs(objects, helmTimeout)
}

func (c cluster) GetWaiter(strategy kube.WaitStrategy) (kube.Waiter, error) {
	helms, err := c.waiters.GetWaiterWithOptions(strategy, kube.WithWaitContext(c.attempt.ctx))
	return waiter{Waiter: helms, cluster: c, attempt: c.attempt}, err
}

type waiter struct {
	kube.Waiter
	cluster cluster
	attempt *attempt
}

func (w waiter) WatchUntilReady(hook kube.ResourceList, timeout time.Duration) error {
	w.attempt.report(Report{Phase: RunningHook})
	return w.Waiter.WatchUntilReady(hook, timeout)
}

// WaitForDelete replaces Helm's, which takes an object that it has not heard of yet for one that is gone.
func (w waiter) WaitForDelete(objects kube.ResourceList, _ time.Duration) error {
	for _, info := range w.attempt.claims.withoutKept(objects) {
		if err := w.attempt.awaitGone(kindOf(info).Kind+" "+info.Name, func() error {
			_, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
			return err
		}); err != nil {
			w.attempt.records.undeleted = err
			return err
		}
	}
	return nil
}

// awaitGone calls get until that no longer finds the object.
func (a *attempt) awaitGone(object string, get func() error) error {
	return wait.PollUntilContextCancel(a.ctx, 250*time.Millisecond, true, func(context.Context) (bool, error) {
		err := get()
		if apierrors.IsNotFound(err) {
			return true, nil
		}
		if a.Verb == Uninstall {
			a.report(Report{Phase: Removing, Awaited: object})
		}
		return false, err
	})
}

// WaitWithJobs is called once the objects are applied.
func (w waiter) WaitWithJobs(objects kube.ResourceList, _ time.Duration) error {
	a := w.attempt
	if err := errors.Join(a.removeLeftovers(objects), a.records.markApplied()); err != nil {
		return err
	}
	if a.Verb == Stop {
		a.report(Report{Phase: Waiting})
		if err := w.cluster.helmWait(a.ctx, objects.Filter(a.scalesDown)); err != nil {
			return err
		}
		return a.awaitStopped(objects)
	}
	if err := a.resumeOtherScalers(); err != nil {
		return err
	}
	a.report(Report{Phase: Waiting})
	return w.cluster.awaitReady(objects)
}
