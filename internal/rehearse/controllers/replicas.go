package controllers

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/report"
)

// replicas is a ReplicaSet or a ReplicationController. Neither replaces pods when its template changes.
type replicas struct{ *workload }

func newReplicas(w *workload, object *unstructured.Unstructured) replicas {
	spec := typed[struct {
		Spec struct {
			Replicas *int32                 `json:"replicas"`
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}](w.Manager, object).Spec
	w.replicas, w.current = int(ptr.Deref(spec.Replicas, 1)), w.newSet(&spec.Template, controlledBy(object), nil)
	for _, existing := range w.livePods(w.childrenOf(w.key)) {
		w.current.adopt(existing)
	}
	return replicas{w}
}

func (r replicas) sync()      { r.current.scale(r.replicas) }
func (r replicas) done() bool { return r.current.count(ready) == r.replicas }

// barePod is a pod that the chart states itself, and that the API server has already admitted.
type barePod struct{ *workload }

func newBarePod(w *workload, object, before *unstructured.Unstructured, hook bool) barePod {
	stated := typed[corev1.Pod](w.Manager, object)
	w.templatePath, w.replicasPath, w.replicas, w.finishes = "", "", 1, hook
	w.current = w.newSet(&corev1.PodTemplateSpec{ObjectMeta: stated.ObjectMeta, Spec: stated.Spec}, nil, nil)
	switch {
	case podutil.IsPodTerminal(stated):
		w.replicas = 0
	case before != nil:
		w.current.adopt(stated)
	default:
		if w.current.refusal = w.current.cardRefusal(stated); w.current.refusal == nil {
			w.current.enqueue(stated)
		}
	}
	if hook && stated.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		w.remark(report.Finding{
			Code: "start/hook-never-ends", Severity: report.Error, Fields: []string{"spec.restartPolicy"},
			Message: fmt.Sprintf("Helm waits for hook %s to end, but its restart policy is Always", w.ref),
			Help:    "set restartPolicy to Never or OnFailure",
		})
	}
	return barePod{w}
}

func (barePod) sync() {}

func (b barePod) done() bool { return b.current.count(waiting) == 0 && b.current.refusal == nil }
