package running

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/apps"
	"github.com/berth-sh/berth/internal/workload/batch"
	"github.com/berth-sh/berth/internal/workload/keda"
)

// observed is false while one of Kubernetes' own controllers has yet to see an object's latest spec.
func observed(object *unstructured.Unstructured) bool {
	seen, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	return kindOf(object).Group != apps.Deployment.Group || seen >= object.GetGeneration()
}

func hasNode(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }

func placed(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !hasNode(pod) })
}

func crashes(pod *corev1.Pod) bool {
	return !podutil.IsPodReady(pod) && slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(container corev1.ContainerStatus) bool { return container.RestartCount > 0 })
}

// lacksPods is true of a workload that has a pod without a node, or that wants more pods than it has.
func (s survey) lacksPods(kind *workload.Kind, object *unstructured.Unstructured) bool {
	pods, request := s.podsOf(object), s.requests[object.GetUID()]
	switch {
	case isSpent(s.Kinds, object) || s.dequeued(object):
		return false
	case len(placed(pods)) < len(pods):
		return true
	case request != nil && (!request.Is("Admitted") || request.Is("Evicted")), request == nil && s.isQueuedWhole(object):
		return true
	case kind.Deferred || kind.Status == nil || kindOf(object) == workload.PodKind:
		return false
	}
	status := kind.Status(typed(object), s.live())
	switch {
	case status.Done || status.Running || status.Failure != "":
		return false
	case status.Refusal != "":
		return true
	case kind == batch.Job:
		return len(pods) < min(kind.PodSets(object)[0].Count, keda.Number(object, 1<<30, "completions")-int(status.Ready))
	case kind == apps.Deployment:
		// A rollout that the quota holds up may have all its old pods.
		return len(pods) < int(status.Wanted) || slices.ContainsFunc(s.partsOf(object, apps.ReplicaSet), func(set *unstructured.Unstructured) bool {
			return len(controlledBy(set, pods)) < keda.Number(set, 1, "replicas")
		})
	}
	// An operator waits for a pod that crashes before it makes the rest, and switching it off would take the log away.
	return len(pods) < int(status.Wanted) && !slices.ContainsFunc(pods, crashes)
}

// live is the namespace as a kind's Status reads it.
func (s survey) live() workload.Live {
	live := workload.Live{Objects: map[schema.GroupKind][]metav1.Object{}, Owners: s.owners}
	for _, object := range s.all {
		live.Objects[kindOf(object)] = append(live.Objects[kindOf(object)], typed(object))
	}
	return live
}

// typed gives Kubernetes' own kinds their Go types.
func typed(object *unstructured.Unstructured) metav1.Object {
	if converted, err := scheme.Scheme.New(object.GroupVersionKind()); err == nil && scheme.Scheme.Convert(object, converted, nil) == nil {
		return converted.(metav1.Object)
	}
	return object
}

func (found *inventory) partsOf(owner *unstructured.Unstructured, kind *workload.Kind) objects {
	return found.all.where(func(part *unstructured.Unstructured) bool {
		return kindOf(part) == kind.GroupKind() && metav1.IsControlledBy(part, owner)
	})
}

func controlledBy(owner metav1.Object, pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !metav1.IsControlledBy(pod, owner) })
}

// placedCount is the count at which a workload keeps its pods that have a node. Only Kubernetes' own controllers are known to
// remove the others first. A StatefulSet removes its last ones, and so cannot be lowered past one that serves.
func (w *withdrawal) placedCount(kind *workload.Kind, object *unstructured.Unstructured) (count int, lowers bool) {
	pods := placed(w.podsOf(object))
	if kind.Custom() || kind.PodSets(object)[0].CountPath == "" {
		return 0, false
	}
	if kind != apps.StatefulSet {
		return min(len(pods), kind.PodSets(object)[0].Count), true
	}
	first, byOrdinal := keda.Number(object, 0, "ordinals", "start"), map[int]*corev1.Pod{}
	for _, pod := range pods {
		ordinal, _ := strconv.Atoi(strings.TrimPrefix(pod.Name, object.GetName()+"-"))
		byOrdinal[ordinal-first] = pod
	}
	for byOrdinal[count] != nil {
		count++
	}
	for ordinal, pod := range byOrdinal {
		if w.serves([]*corev1.Pod{pod}) {
			count = max(count, ordinal+1)
		}
	}
	return min(count, kind.PodSets(object)[0].Count), true
}

// countSettings keep what a stop sets beside the count, such as a StatefulSet's retention policy.
func countSettings(kind *workload.Kind, object *unstructured.Unstructured, count int) []workload.Setting {
	setting := workload.Setting{Path: kind.PodSets(object)[0].CountPath, Value: int64(count)}
	i := slices.IndexFunc(kind.Stop, func(other workload.Setting) bool { return other.Path == setting.Path })
	if i < 0 {
		return []workload.Setting{setting}
	}
	return slices.Replace(slices.Clone(kind.Stop), i, i+1, setting)
}

// deleteWaitingJobs is for the Jobs that a CronJob or a ScaledJob has started, and of which nothing runs.
func (s survey) deleteWaitingJobs(ctx context.Context, owner *unstructured.Unstructured) (err error) {
	for _, job := range s.partsOf(owner, batch.Job) {
		if pods := controlledBy(job, s.podsOf(owner)); len(pods) > 0 && !slices.ContainsFunc(pods, hasNode) {
			err = errors.Join(err, s.delete(ctx, job))
		}
	}
	return err
}
