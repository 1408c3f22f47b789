package running

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/apps"
	"github.com/berth-sh/berth/internal/workload/keda"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// undo puts back what a workload ran before the failed revision. It reports whether there was such a thing.
func (w *withdrawal) undo(ctx context.Context, kind *workload.Kind, object *unstructured.Unstructured) (bool, error) {
	if isHook(object) {
		return false, nil
	}
	var template map[string]any
	var err error
	switch kind {
	case apps.Deployment:
		template = w.templateOfReplicaSet(object)
	case apps.StatefulSet:
		template, err = w.templateOfRevision(ctx, object)
	default:
		if _, lowers := w.placedCount(kind, object); lowers || !w.changes(object, "spec") || !w.ran && !w.serves(w.podsOf(object)) {
			return false, nil
		}
		if err := w.undoSpec(ctx, object); err != nil {
			return true, err
		}
		// An operator may replace no pod when its template changes.
		return true, w.deleteUnplaced(ctx, object, func(*corev1.Pod) bool { return true })
	}
	if template == nil || err != nil {
		return false, err
	}
	for _, scaler := range w.own {
		if stop.Scales(scaler, object) && w.changes(scaler, "spec") {
			err = errors.Join(err, w.undoSpec(ctx, scaler))
		}
	}
	return true, errors.Join(err, w.change(ctx, object, func(object *unstructured.Unstructured) error {
		stop.Record{Undone: true}.Store(object)
		return errors.Join(unstructured.SetNestedMap(object.Object, template, "spec", "template"), w.undoCount(object))
	}))
}

// changes reports whether the failed revision states something else at a path of an object than the earlier one.
func (w *withdrawal) changes(object *unstructured.Unstructured, path ...string) bool {
	tried, earlier := w.tried.like(object), w.earlier.like(object)
	if tried == nil || earlier == nil {
		return false
	}
	now, _, _ := unstructured.NestedFieldNoCopy(tried.Object, path...)
	before, _, _ := unstructured.NestedFieldNoCopy(earlier.Object, path...)
	return !reflect.DeepEqual(now, before)
}

// undoCount only ever lowers the count, and never below the pods that serve: an autoscaler may have set the earlier one.
func (w *withdrawal) undoCount(object *unstructured.Unstructured) error {
	if !w.changes(object, "spec", "replicas") {
		return nil
	}
	earlier := max(keda.Number(w.earlier.like(object), 1, "replicas"), len(w.serving(w.podsOf(object))))
	return unstructured.SetNestedField(object.Object, int64(min(keda.Number(object, 1, "replicas"), earlier)), "spec", "replicas")
}

// undoSpec leaves the fields alone that neither revision states, such as an operator's.
func (w *withdrawal) undoSpec(ctx context.Context, object *unstructured.Unstructured) error {
	tried, triedErr := json.Marshal(map[string]any{"spec": w.tried.like(object).Object["spec"]})
	earlier, earlierErr := json.Marshal(map[string]any{"spec": w.earlier.like(object).Object["spec"]})
	patch, err := jsonpatch.CreateMergePatch(tried, earlier)
	if err := errors.Join(triedErr, earlierErr, err); err != nil {
		return err
	}
	return w.change(ctx, object, func(object *unstructured.Unstructured) error {
		stop.Record{Undone: true}.Store(object)
		text, err := object.MarshalJSON()
		if err == nil {
			text, err = jsonpatch.MergePatch(text, patch)
		}
		if err != nil {
			return err
		}
		return object.UnmarshalJSON(text)
	})
}

// templateOfReplicaSet is that of the older ReplicaSet with most ready pods, or nil. A rollout may have ended them all before it got stuck.
func (w *withdrawal) templateOfReplicaSet(deployment *unstructured.Unstructured) map[string]any {
	revision := func(object *unstructured.Unstructured) int {
		number, _ := strconv.Atoi(object.GetAnnotations()[deploymentutil.RevisionAnnotation])
		return number
	}
	older := w.partsOf(deployment, apps.ReplicaSet).where(func(set *unstructured.Unstructured) bool { return revision(set) < revision(deployment) })
	if len(older) == 0 || w.Revision == nil {
		return nil
	}
	pods := func(set *unstructured.Unstructured) []*corev1.Pod {
		return placed(controlledBy(set, w.podsOf(deployment)))
	}
	best := slices.MaxFunc(older, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(workload.ReadyPods(pods(a)), workload.ReadyPods(pods(b))), cmp.Compare(len(pods(a)), len(pods(b))), cmp.Compare(revision(a), revision(b)))
	})
	if len(pods(best)) == 0 && !w.replacedPods(deployment) {
		return nil
	}
	template, _, _ := unstructured.NestedMap(best.Object, "spec", "template")
	unstructured.RemoveNestedField(template, "metadata", "labels", appsv1.DefaultDeploymentUniqueLabelKey)
	return template
}

// replacedPods reports whether the failed revision has taken the pods of one that ran away, and has none that serve in their place.
func (w *withdrawal) replacedPods(object *unstructured.Unstructured) bool {
	return w.ran && w.changes(object, "spec", "template") && len(placed(w.podsOf(object))) == 0
}

// templateOfRevision is the one that a StatefulSet had rolled out last, or nil if it is rolling out no other.
func (w *withdrawal) templateOfRevision(ctx context.Context, set *unstructured.Unstructured) (map[string]any, error) {
	status := typed(set).(*appsv1.StatefulSet).Status
	runs := slices.ContainsFunc(placed(w.podsOf(set)), func(pod *corev1.Pod) bool {
		return pod.Labels[appsv1.StatefulSetRevisionLabel] == status.CurrentRevision
	})
	if w.Revision == nil || status.CurrentRevision == status.UpdateRevision || !runs && !w.replacedPods(set) {
		return nil, nil
	}
	revision, err := w.Clients.AppsV1().ControllerRevisions(w.Namespace).Get(ctx, status.CurrentRevision, metav1.GetOptions{})
	if err != nil {
		return nil, unlessGone(err)
	}
	var patch map[string]any
	err = json.Unmarshal(revision.Data.Raw, &patch)
	template, _, _ := unstructured.NestedMap(patch, "spec", "template")
	delete(template, "$patch")
	return template, err
}

// deleteStalePods follows the undoing of a StatefulSet, which would wait for ever for a pod of the failed template to become ready.
func (s survey) deleteStalePods(ctx context.Context, object *unstructured.Unstructured) error {
	set, is := typed(object).(*appsv1.StatefulSet)
	return s.deleteUnplaced(ctx, object, func(pod *corev1.Pod) bool {
		return is && pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision
	})
}

func (s survey) deleteUnplaced(ctx context.Context, object *unstructured.Unstructured, chosen func(*corev1.Pod) bool) (err error) {
	for _, pod := range s.podsOf(object) {
		if !hasNode(pod) && chosen(pod) {
			err = errors.Join(err, s.deletePod(ctx, pod))
		}
	}
	return err
}
