package differential

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"helm.sh/helm/v4/pkg/kube"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// waiter judges readiness with the library that Helm's own waiter uses. Where that one
// would wait for its timeout, this one stops once the namespace has settled.
type waiter struct {
	*cluster
	t         *testing.T
	namespace string
	expected  func(outcome) bool
	stalled   *outcome
}

func (w *waiter) Wait(objects kube.ResourceList, _ time.Duration) error {
	return w.await(objects, w.ready)
}

func (w *waiter) WaitWithJobs(objects kube.ResourceList, _ time.Duration) error {
	return w.await(objects, w.ready)
}

func (w *waiter) WatchUntilReady(hooks kube.ResourceList, _ time.Duration) error {
	return w.await(hooks, func(info *resource.Info) bool {
		kind := info.Mapping.GroupVersionKind.Kind
		return kind != "Job" && kind != "Pod" || w.ready(info)
	})
}

func (w *waiter) WaitForDelete(hooks kube.ResourceList, _ time.Duration) error {
	return w.await(hooks, func(info *resource.Info) bool { return apierrors.IsNotFound(info.Get()) })
}

func (w *waiter) await(objects kube.ResourceList, done func(*resource.Info) bool) error {
	w.changed.Store(w.namespace, time.Now())
	for tries := 0; slices.ContainsFunc(objects, func(info *resource.Info) bool { return !done(info) }); {
		if !w.still(w.namespace, *patience) {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		if tries > 0 {
			// The events that tell why may lag far behind on a busy machine.
			if stalled := w.observe(w.t, w.namespace); w.expected(stalled) || tries > 5 && len(stalled.stages) > 0 || tries > 20 {
				w.stalled = &stalled
				return errors.New("the namespace has settled")
			}
		}
		if tries++; w.retry(w.t, w.namespace) {
			tries = 0
		}
	}
	return nil
}

func (w *waiter) ready(info *resource.Info) bool {
	if !slices.Contains(moving, info.Mapping.Resource) {
		return true
	}
	informer, _ := w.watched.ForResource(info.Mapping.Resource)
	seen, err := informer.Lister().ByNamespace(info.Namespace).Get(info.Name)
	applied, _ := meta.Accessor(info.Object)
	if err != nil || seen.(metav1.Object).GetUID() != applied.GetUID() || seen.(metav1.Object).GetGeneration() < applied.GetGeneration() {
		return false
	}
	if job, ok := seen.(*batchv1.Job); ok {
		return job.Status.CompletionTime != nil
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(seen)
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(info.Mapping.GroupVersionKind)
	// A workload that its controller has not seen yet is not ready, whatever its status says.
	if observed, _, _ := unstructured.NestedInt64(content, "status", "observedGeneration"); info.Mapping.Resource.Group == "apps" && observed < object.GetGeneration() {
		return false
	}
	result, err := status.Compute(object)
	return err == nil && result.Status == status.CurrentStatus
}

// settle returns once trying again changes nothing.
func (c *cluster) settle(t *testing.T, namespace string) {
	for c.retry(t, namespace) {
	}
}

// retry makes the controllers that are backing off try again now, and reports whether any pod moved.
func (c *cluster) retry(t *testing.T, namespace string) bool {
	before := c.census(t, namespace)
	patch := []byte(asJSON(object{"metadata": object{"annotations": object{"retried": time.Now().String()}}}))
	for _, resource := range c.moving {
		if resource.Resource == "pods" || resource.Resource == "resourceclaims" || resource.Group == workloads.Group {
			continue
		}
		for _, item := range all(t, c.informer(t, resource).Lister().ByNamespace(namespace).List) {
			_, err := c.Dynamic.Resource(resource).Namespace(namespace).Patch(t.Context(), item.(metav1.Object).GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
			if !apierrors.IsNotFound(err) {
				must(t, err)
			}
		}
	}
	c.pause(t, namespace)
	return c.census(t, namespace) != before && !c.churn.endless(namespace)
}

// pause returns once the control plane has caught up and the namespace is still.
func (c *cluster) pause(t *testing.T, namespace string) {
	c.sendCanary(t)
	c.waitUntilStill(t, namespace, *patience)
}

// sendCanary waits for a new pod to pass a controller, the scheduler and a node. On a busy
// machine, that is what tells a namespace at rest from a control plane that is behind.
func (c *cluster) sendCanary(t *testing.T) {
	name := sandboxtest.Name("canary")
	labels := object{"canary": name}
	pod := object{"nodeSelector": object{"kubernetes.io/hostname": canaryNode}, "containers": list(object{"name": "main", "image": "canary"})}
	canary := manifest("apps/v1", "ReplicaSet", name, "spec", object{
		"selector": object{"matchLabels": labels}, "template": object{"metadata": object{"labels": labels}, "spec": pod},
	})
	_, err := c.Client.AppsV1().RESTClient().Post().Namespace("default").Resource("replicasets").SetHeader("Content-Type", "application/json").Body([]byte(asJSON(canary))).DoRaw(t.Context())
	must(t, err)
	sandboxtest.Eventually(t, func() error {
		seen, err := c.watched.Apps().V1().ReplicaSets().Lister().ReplicaSets("default").Get(name)
		if err == nil && seen.Status.ReadyReplicas == 0 {
			return errors.New("the canary is not ready")
		}
		return err
	})
	must(t, c.Client.AppsV1().ReplicaSets("default").Delete(t.Context(), name, metav1.DeleteOptions{}))
}

// census changes when any pod comes, goes, gets a node or changes its phase.
func (c *cluster) census(t *testing.T, namespace string) string {
	var pods []string
	for _, pod := range all(t, c.watched.Core().V1().Pods().Lister().Pods(namespace).List) {
		pods = append(pods, fmt.Sprint(pod.UID, pod.Spec.NodeName, pod.Status.Phase))
	}
	slices.Sort(pods)
	return strings.Join(pods, " ")
}
