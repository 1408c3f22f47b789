package release

import (
	"io"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"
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
	hidden, err := c.leftAlone(target)
	if err != nil {
		return &kube.Result{}, err
	}
	return c.Interface.Update(original.Difference(hidden), target.Difference(hidden), options...)
}

// leftAlone are the objects that Helm must not apply.
func (c cluster) leftAlone(target kube.ResourceList) (kube.ResourceList, error) {
	switch a := c.attempt; {
	case a.Verb == Resume:
		return switcher{a}.untouchedByStop(target)
	case a.records.resumed != nil:
		return a.createdEarlier(target)
	}
	return nil, nil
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
		if err := (switcher{a}).start(objects, revision); err != nil {
			return err
		}
		if err := a.records.markApplied(); err != nil {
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
