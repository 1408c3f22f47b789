package diagnose

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/kube/kueue"
	model "github.com/berth-sh/berth/internal/workload"
)

// workload is a declared object of a kind that tells how far its pods have got, or of any kind if it has pods.
type workload struct {
	declared
	model.Status
	kind *model.Kind
	// uid is empty if the object does not exist.
	uid        types.UID
	generation int64
	// parts are the workloads that an operator has made of it, at any remove.
	parts []part
	// requests are the unfinished Workloads with which it asks Kueue for admission.
	requests []*kueue.Workload
	// queue is the LocalQueue that its label names.
	queue string
	// seenAt dates the evidence that is the present state, and no event.
	seenAt time.Time
}

// part is an object whose controller makes pods, and tells of those that it cannot make.
type part struct {
	metav1.Object
	model.Status
	kind *model.Kind
}

func (w *workload) allPods() []*corev1.Pod { return slices.Concat(w.Pods, w.OldPods) }

// workloadKind is nil unless the object is a workload that can be diagnosed.
func (d declared) workloadKind() *model.Kind {
	if kind := d.registered; kind != nil && kind.Status != nil {
		return kind
	}
	return nil
}

func (o *observation) findWorkloads(kinds model.Registry) {
	for _, d := range o.objects {
		w := o.modelled(d)
		if w == nil && !d.builtIn() {
			w = o.unmodelled(d)
		}
		if w == nil {
			continue
		}
		if !d.builtIn() {
			w.parts = o.partsOf(w, kinds)
		}
		w.seenAt = time.Now()
		o.findRequests(w)
		o.workloads = append(o.workloads, w)
	}
}

func (o *observation) view(d declared) model.Live {
	return model.Live{Hook: d.hook != nil, Objects: o.live, Owners: o.owners}
}

func (o *observation) modelled(d declared) *workload {
	w := &workload{declared: d, kind: d.workloadKind()}
	if w.kind == nil || o.refused.Has(d.GetKind()) {
		return nil
	}
	if live := named(o.live[w.kind.GroupKind()], w.namespace, w.GetName()); live != nil {
		w.Status, w.uid, w.generation = w.kind.Status(live, o.view(d)), live.GetUID(), live.GetGeneration()
		w.Creator, w.queue = cmp.Or(w.Creator, w.uid), live.GetLabels()[kueue.QueueLabel]
	}
	// A hook, or a Job with a time to live, is removed once it is through.
	if w.uid == "" && (d.hook != nil || w.kind.Finishes || o.deletedByStop(d)) {
		return nil
	}
	return w
}

// unmodelled is a custom resource that something descends from. All that is known of it is whether its present pods are ready.
func (o *observation) unmodelled(d declared) *workload {
	uid := o.referenceTo(d)
	if uid == "" {
		return nil
	}
	noPodSets := func(*unstructured.Unstructured) []model.PodSet { return nil }
	w := &workload{declared: d, uid: uid, kind: cmp.Or(d.registered, &model.Kind{GroupVersionKind: d.GroupVersionKind(), PodSets: noPodSets})}
	for _, pod := range o.view(d).Descendants(&metav1.ObjectMeta{UID: uid}) {
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			w.OldPods = append(w.OldPods, pod)
		} else {
			w.Pods = append(w.Pods, pod)
		}
	}
	w.Creator, w.Wanted, w.Updated, w.Ready = uid, int32(len(w.Pods)), int32(len(w.Pods)), model.ReadyPods(w.Pods)
	w.Done = w.Ready == w.Wanted
	return w
}

// referenceTo is the UID by which a pod, a workload or a request to Kueue knows a declared object as its owner, or "".
func (o *observation) referenceTo(d declared) types.UID {
	var dependents []metav1.Object
	for _, objects := range o.live {
		dependents = append(dependents, objects...)
	}
	for _, request := range o.requests {
		dependents = append(dependents, request)
	}
	for _, dependent := range dependents {
		for _, ref := range o.owners.Above(dependent) {
			kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
			if ref.Name == d.GetName() && kind == d.GroupVersionKind().GroupKind() && dependent.GetNamespace() == d.namespace {
				return ref.UID
			}
		}
	}
	return ""
}

func (o *observation) partsOf(w *workload, kinds model.Registry) (parts []part) {
	for _, kind := range kinds {
		if kind.Status == nil || kind.GroupKind() == model.PodKind {
			continue
		}
		for _, object := range o.live[kind.GroupKind()] {
			if o.owners.Descends(object, w.uid) {
				parts = append(parts, part{Object: object, Status: kind.Status(object, o.view(w.declared)), kind: kind})
			}
		}
	}
	// Without a status of its own, it is as far as the workloads that it has made.
	if w.kind.Status == nil && slices.ContainsFunc(parts, func(p part) bool { return !p.Done && !p.Running && p.Failure == "" }) {
		w.Done = false
	}
	return parts
}
