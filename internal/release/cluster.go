package release

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// Delete, in an uninstall, is also what removes hooks; the release's own objects go in the foreground.
func (c cluster) Delete(objects kube.ResourceList, policy metav1.DeletionPropagation) (*kube.Result, []error) {
	if policy == metav1.DeletePropagationForeground {
		if err := c.attempt.removeLeftovers(objects); err != nil {
			return nil, []error{err}
		}
	}
	return c.Interface.Delete(objects, policy)
}

type waiter struct {
	kube.Waiter
	attempt *attempt
}

func (w waiter) WatchUntilReady(hook kube.ResourceList, timeout time.Duration) error {
	w.attempt.report(Report{Phase: RunningHook})
	return w.Waiter.WatchUntilReady(hook, timeout)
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

// removeLeftovers deletes what failed revisions made or kept, and current does not hold.
// Helm compares with a single revision, and would leave those objects behind for ever.
func (a *attempt) removeLeftovers(current kube.ResourceList) error {
	var leftovers kube.ResourceList
	for i, revision := range slices.Backward(a.before) {
		deployed := revision.Info.Status == common.StatusDeployed
		if deployed && i == len(a.before)-1 {
			return nil
		}
		// A manifest that no longer builds names nothing that can be found.
		objects, _ := a.helm.KubeClient.Build(strings.NewReader(revision.Manifest), false)
		leftovers = append(leftovers, objects.Difference(current).Difference(leftovers).Filter(a.mayRemove)...)
		if deployed {
			break
		}
	}
	if len(leftovers) == 0 {
		return nil
	}
	_, errs := a.helm.KubeClient.Delete(leftovers, metav1.DeletePropagationBackground)
	return errors.Join(errs...)
}

func (a *attempt) mayRemove(info *resource.Info) bool {
	if (a.Verb == Stop || a.Verb == Resume) && kindOf(info) == claimKind || info.Get() != nil {
		return false
	}
	annotations, err := meta.NewAccessor().Annotations(info.Object)
	return err == nil && annotations[kube.ResourcePolicyAnno] != kube.KeepPolicy &&
		annotations["meta.helm.sh/release-name"] == a.Name && annotations["meta.helm.sh/release-namespace"] == a.Namespace
}
