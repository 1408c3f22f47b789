package cohort

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/kube/kueue"
)

// No API shows Kueue's configuration, so dry runs ask its webhooks.

const (
	probeName = "berth-probe"
	// patience is for a cache of Kueue's or of the API server's to catch up.
	patience = 20 * time.Second
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

// gates reports whether Kueue would hold back a pod that names this queue, or none. The pod is invalid on purpose, so that
// the answer comes before any quota or policy could refuse it. A gate makes its node's name one more fault.
func (c Cohort) gates(ctx context.Context, namespace, queue string) (bool, error) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: probeName}, Spec: corev1.PodSpec{NodeName: probeName, Containers: []corev1.Container{{Image: probeName}}}}
	if queue != "" {
		pod.Labels = map[string]string{kueue.QueueLabel: queue}
	}
	_, err := c.CoreV1().Pods(namespace).Create(ctx, pod, dryRun)
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return false, err
	}
	return slices.ContainsFunc(refusal.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field == "spec.nodeName" }), nil
}

// awaitDefault waits until Kueue has seen a namespace's default LocalQueue come, or go.
func (c Cohort) awaitDefault(ctx context.Context, namespace string, exists bool) error {
	return await(ctx, func(ctx context.Context) error {
		gated, err := c.gates(ctx, namespace, "")
		if err == nil && gated != exists {
			return errors.New("the change to the namespace's LocalQueue has not reached Kueue yet")
		}
		return err
	})
}

// await returns the last error of a check that never passes.
func await(ctx context.Context, check func(context.Context) error) (last error) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	return last
}

// servers are the kinds whose pods Kueue must be left to admit one by one, each with the path of a pod template.
var servers = []struct {
	resource schema.GroupVersionResource
	kind     string
	template []string
}{
	{schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}, "Deployment", []string{"spec", "template"}},
	{schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "statefulsets"}, "StatefulSet", []string{"spec", "template"}},
	{schema.GroupVersionResource{Group: "leaderworkerset.x-k8s.io", Version: "v1", Resource: "leaderworkersets"}, "LeaderWorkerSet", []string{"spec", "leaderWorkerTemplate", "workerTemplate"}},
}

// takesServers reports whether Kueue would take over any of those kinds, and whether any probe was let through to tell.
func (c Cohort) takesServers(ctx context.Context, namespace string) (takes, told bool) {
	for _, server := range servers {
		selector := fields{"app": probeName}
		object := &unstructured.Unstructured{Object: fields{"spec": fields{"replicas": int64(0)}}}
		if server.resource.Group == "apps" {
			object.Object["spec"].(fields)["selector"] = fields{"matchLabels": selector}
		}
		template := fields{"metadata": fields{"labels": selector}, "spec": fields{"containers": []any{fields{"name": probeName, "image": probeName}}}}
		_ = unstructured.SetNestedField(object.Object, template, server.template...) // The path leads through maps.
		object.SetGroupVersionKind(server.resource.GroupVersion().WithKind(server.kind))
		object.SetName(probeName)
		object.SetLabels(map[string]string{kueue.QueueLabel: localQueueName})
		if stored, err := c.Dynamic.Resource(server.resource).Namespace(namespace).Create(ctx, object, dryRun); err == nil {
			_, marked, _ := unstructured.NestedString(stored.Object, slices.Concat(server.template, []string{"metadata", "annotations", kueue.Group + "/pod-suspending-parent"})...)
			takes, told = takes || marked, true
		}
	}
	return takes, told
}
