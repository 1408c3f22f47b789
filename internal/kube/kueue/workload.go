// Package kueue reads the Workloads of a live namespace, and takes them out of their queues and back.
package kueue

import (
	"cmp"
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
)

const (
	// Group is Kueue's API group.
	Group = "kueue.x-k8s.io"
	// QueueLabel names an object's LocalQueue.
	QueueLabel = Group + "/queue-name"
	// stoppedAnnotation names the release whose stop has deactivated a Workload.
	stoppedAnnotation = "berth.sh/stopped"
)

// Workload is a request to a queue, in the fields that all of Kueue's versions share.
type Workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Queue    string   `json:"queueName"`
		Active   *bool    `json:"active"`
		Priority int32    `json:"priority"`
		PodSets  []PodSet `json:"podSets"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Checks     []struct {
			Name  string `json:"name"`
			State string `json:"state"`
		} `json:"admissionChecks"`
		Admission *Admission    `json:"admission"`
		Ended     []PodSetQuota `json:"reclaimablePods"`
	} `json:"status"`
	// Pods is set only by a watch, and only while the Workload waits for cards.
	Pods []LikePods `json:"-"`
}

// List returns a namespace's Workloads. Without Kueue, the error is NotFound.
func List(ctx context.Context, client dynamic.Interface, namespace string) (workloads []*Workload, err error) {
	for _, version := range []string{"v1beta2", "v1beta1"} {
		resource := schema.GroupVersionResource{Group: Group, Version: version, Resource: "workloads"}
		if workloads, err = list(ctx, client, resource, namespace); !apierrors.IsNotFound(err) {
			break
		}
	}
	return workloads, err
}

func list(ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource, namespace string) (workloads []*Workload, _ error) {
	found, err := client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, item := range found.Items {
		w := &Workload{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, w); err != nil {
			return nil, err
		}
		workloads = append(workloads, w)
	}
	return workloads, nil
}

// Is reports whether a condition is true.
func (w *Workload) Is(condition string) bool {
	return meta.IsStatusConditionTrue(w.Status.Conditions, condition)
}

// Active is false of a Workload that Kueue evicts and does not admit again.
func (w *Workload) Active() bool { return ptr.Deref(w.Spec.Active, true) }

// CompareTurns orders Workloads as a queue does: by priority, and then by age.
func CompareTurns(a, b *Workload) int {
	return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// StoppedBy is the release whose stop keeps the Workload inactive, or "".
func (w *Workload) StoppedBy() string {
	if w.Active() {
		return ""
	}
	return w.Annotations[stoppedAnnotation]
}

// Deactivate has Kueue suspend the Workload's job and give its quota back. Kueue would undo a suspension by anyone else.
func (w *Workload) Deactivate(ctx context.Context, client dynamic.Interface, release string) error {
	return w.patch(ctx, client, false, &release)
}

// Reactivate puts the Workload back into its queue.
func (w *Workload) Reactivate(ctx context.Context, client dynamic.Interface) error {
	return w.patch(ctx, client, true, nil)
}

func (w *Workload) patch(ctx context.Context, client dynamic.Interface, active bool, stoppedBy *string) error {
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"uid": w.UID, "annotations": map[string]*string{stoppedAnnotation: stoppedBy}},
		"spec":     map[string]bool{"active": active},
	})
	if err != nil {
		return err
	}
	_, err = client.Resource(w.GroupVersionKind().GroupVersion().WithResource("workloads")).Namespace(w.Namespace).Patch(ctx, w.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "berth"})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
