package release

import (
	"context"
	"errors"
	"io"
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
	if c.attempt.Verb == Stop {
		frozen := target.Filter(hasRevokedKind)
		original, target = original.Difference(frozen), target.Difference(frozen)
	}
	return c.Interface.Update(original, target, options...)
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

func (c cluster) GetWaiter(strategy kube.WaitStrategy) (kube.Waiter, error) {
	waiting := kube.WithWaitContext(c.attempt.ctx)
	helms, helmsErr := c.waiters.GetWaiterWithOptions(strategy, waiting)
	workloads, err := c.waiters.GetWaiterWithOptions(strategy, waiting, kube.WithKStatusReaders(deployments{statusreaders.NewGenericStatusReader(c.mapper, status.Compute)}))
	return waiter{Waiter: helms, workloads: workloads, attempt: c.attempt}, errors.Join(helmsErr, err)
}

type waiter struct {
	kube.Waiter
	// workloads is not for hooks, among which Helm does not wait for a Deployment.
	workloads kube.Waiter
	attempt   *attempt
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
func (w waiter) WaitWithJobs(objects kube.ResourceList, timeout time.Duration) error {
	if err := errors.Join(w.attempt.removeLeftovers(objects), w.attempt.records.markApplied()); err != nil {
		return err
	}
	if w.attempt.Verb == Stop {
		objects = objects.Filter(w.attempt.scalesDown)
	}
	w.attempt.report(Report{Phase: Waiting})
	if len(objects) == 0 {
		return nil
	}
	return w.workloads.WaitWithJobs(objects, timeout)
}
