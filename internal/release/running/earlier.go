package running

import (
	"reflect"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/workload/stop"
)

func (w *withdrawal) readEarlier(revisions []*helm.Release) {
	for _, revision := range slices.Backward(revisions) {
		if revision.Version >= w.Revision.Version || !helmhistory.Applied(revision) {
			continue
		}
		if w.previous == nil {
			w.previous = parse(revision.Manifest)
		}
		// A rollback that fails takes the deployed revision for superseded.
		ran := revision.Info.Status == common.StatusDeployed || revision.Info.Status == common.StatusSuperseded
		if w.earlier == nil || ran {
			w.earlier, w.ran = parse(revision.Manifest), ran && !w.WasStopped
		}
		if ran {
			return
		}
	}
}

// serving are the pods that are ready, and were there before the operation.
func (w *withdrawal) serving(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !podutil.IsPodReady(pod) || !w.predates(pod) })
}

func (w *withdrawal) serves(pods []*corev1.Pod) bool { return len(w.serving(pods)) > 0 }

func (w *withdrawal) predates(object metav1.Object) bool {
	return object.GetCreationTimestamp().Time.Before(w.Began.Truncate(time.Second))
}

// untouched is true of a workload that ran before, and that neither this revision nor a failed one before it has changed.
// If it lacks a pod, as after a drain, it must get that back.
func (w *withdrawal) untouched(object *unstructured.Unstructured) bool {
	same := func(object *unstructured.Unstructured) bool {
		tried, previous := w.tried.like(object), w.previous.like(object)
		return tried != nil && previous != nil && w.earlier.like(object) != nil && !w.changes(object, "spec") && reflect.DeepEqual(tried.Object["spec"], previous.Object["spec"])
	}
	return w.ran && w.predates(object) && same(object) &&
		!slices.ContainsFunc(w.own, func(scaler *unstructured.Unstructured) bool { return stop.Scales(scaler, object) && !same(scaler) })
}
