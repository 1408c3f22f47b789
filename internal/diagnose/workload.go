package diagnose

import (
	"cmp"
	"slices"

	model "github.com/berth-sh/berth/internal/workload"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// workload is a declared object of a kind that tells how far its pods have got.
type workload struct {
	declared
	model.Status
	kind *model.Kind
	// uid is empty if the object does not exist.
	uid        types.UID
	generation int64
}

func (w *workload) allPods() []*corev1.Pod { return slices.Concat(w.Pods, w.OldPods) }

// workloadKind is nil unless the object is a workload that can be diagnosed.
func (d declared) workloadKind() *model.Kind {
	if kind := d.registered; kind != nil && kind.Status != nil {
		return kind
	}
	return nil
}

func (o *observation) findWorkloads() {
	for _, d := range o.objects {
		w := &workload{declared: d, kind: d.workloadKind()}
		if w.kind == nil || o.refused.Has(d.GetKind()) {
			continue
		}
		if live := named(o.live[w.kind.GroupKind()], w.namespace, w.GetName()); live != nil {
			w.Status, w.uid, w.generation = w.kind.Status(live, model.Live{Hook: d.hook != nil, Objects: o.live}), live.GetUID(), live.GetGeneration()
			w.Creator = cmp.Or(w.Creator, w.uid)
		}
		// A hook, or a Job with a time to live, is removed once it is through.
		if w.uid != "" || d.hook == nil && !w.kind.Finishes {
			o.workloads = append(o.workloads, w)
		}
	}
}
