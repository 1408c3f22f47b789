package release

import (
	"context"
	"errors"
	"io"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"
)

// cluster is Helm's client, with waits that report progress and can be aborted.
type cluster struct {
	kube.Interface
	waiters kube.InterfaceWaitOptions
	attempt *attempt
}

// Build leaves validation to the API server. Helm would download the OpenAPI documents only to learn that it may.
func (c cluster) Build(manifest io.Reader, _ bool) (kube.ResourceList, error) {
	return c.Interface.Build(manifest, false)
}

func (c cluster) GetWaiter(strategy kube.WaitStrategy) (kube.Waiter, error) {
	helms, err := c.waiters.GetWaiterWithOptions(strategy, kube.WithWaitContext(c.attempt.ctx))
	return waiter{Waiter: helms, attempt: c.attempt}, err
}

type waiter struct {
	kube.Waiter
	attempt *attempt
}

func (w waiter) WatchUntilReady(hook kube.ResourceList, timeout time.Duration) error {
	w.attempt.report(Report{Phase: RunningHook})
	return w.Waiter.WatchUntilReady(hook, timeout)
}

// WaitForDelete replaces Helm's, which takes an object that it has not heard of yet for one that is gone.
func (w waiter) WaitForDelete(objects kube.ResourceList, _ time.Duration) error {
	for _, info := range objects {
		gone := func(context.Context) (bool, error) {
			_, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
			if apierrors.IsNotFound(err) {
				return true, nil
			}
			return false, err
		}
		if err := wait.PollUntilContextCancel(w.attempt.ctx, 250*time.Millisecond, true, gone); err != nil {
			return err
		}
	}
	return nil
}

// WaitWithJobs is called once the objects are applied.
func (w waiter) WaitWithJobs(objects kube.ResourceList, timeout time.Duration) error {
	if err := errors.Join(w.attempt.removeLeftovers(objects), w.attempt.records.markApplied()); err != nil {
		return err
	}
	if w.attempt.Verb == Stop {
		objects = objects.Filter(scalesDown)
	}
	w.attempt.report(Report{Phase: Waiting})
	if len(objects) == 0 {
		return nil
	}
	return w.Waiter.WaitWithJobs(objects, timeout)
}
