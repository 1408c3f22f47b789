package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// family is the live objects of one release. Its methods do no I/O.
type family struct {
	members  []clustercache.Object
	live     workload.Live
	hasKueue bool
}

func familyOf(members []clustercache.Object, hasKueue bool) family {
	f := family{members: members, hasKueue: hasKueue, live: workload.Live{Objects: map[schema.GroupKind][]metav1.Object{}, Owners: workload.Owners{}}}
	for _, member := range members {
		if f.live.Owners[member.GetUID()] = member.Object; modelOf(member) != nil {
			f.live.Objects[member.From.Kind] = append(f.live.Objects[member.From.Kind], member.Object)
		}
	}
	return f
}

// modelOf is nil for an object of which only the metadata is kept.
func modelOf(object clustercache.Object) *workload.Kind {
	if _, bare := object.Object.(*metav1.ObjectMeta); bare {
		return nil
	}
	return object.From.Model
}

func (f family) below(owner metav1.Object) (found []clustercache.Object) {
	for _, member := range f.members {
		if f.live.Owners.Descends(member.Object, owner.GetUID()) {
			found = append(found, member)
		}
	}
	return found
}

// observe says how a declared object that exists is doing.
func (f family) observe(d declared, object clustercache.Object) workloadFacts {
	kind, status, below := modelOf(object), f.status(object), f.below(object)
	w := workloadFacts{ref: d.ref, uid: object.GetUID(), marked: d.Stopped}
	var record stop.Record
	if kind != nil {
		record = stop.Of(object)
		w.finishes, w.switchable, w.marked = kind.Finishes || status.Completed && !kind.Deferred, len(kind.Stop) > 0, w.marked || record.Stopped()
	}
	queue := queueOf(below)
	w.inQueue = queue.asked
	w.lowered = record.Lowered() && len(record.InForce(contentOf(object))) > 0
	switch {
	case kind != nil && kind.Deferred && switchedOff(kind, contentOf(object)):
		return w.switchedOff(d, "is suspended")
	case kind != nil && kind.Deferred:
		return f.observeLastRun(w, status, below)
	case status.Completed:
		return w.in(completed, "has completed")
	case status.Failure != "":
		return w.in(failed, "has failed")
	case !status.Suspended && scaledToZero(d, object, status):
		return w.switchedOff(d, "is scaled to zero")
	case queue.inactive:
		w.marked = w.marked || queue.stopped
		return w.in(off, "was taken out of its queue")
	case status.Suspended && !queue.asked && (w.marked || w.lowered || !f.hasKueue || object.GetLabels()[kueue.QueueLabel] == ""):
		return w.switchedOff(d, "is suspended")
	case w.lowered:
		return w.in(faulty, "was left with fewer pods by an operation that failed")
	case status.Suspended && (queue.held || !queue.asked):
		return w.in(queued, "waits in its queue")
	}
	return f.observePods(w, object, status, below, queue)
}

func (w workloadFacts) switchedOff(d declared, what string) workloadFacts {
	switch {
	case w.lowered:
		return w.in(off, "was switched off by an operation that failed")
	case d.Off:
		return w.in(idle, what)
	}
	return w.in(off, what)
}

// status makes up one for a kind that has none, of which all that is known is whether its present pods are ready.
func (f family) status(object clustercache.Object) workload.Status {
	if kind := modelOf(object); kind != nil && kind.Status != nil {
		return kind.Status(object.Object, f.live)
	}
	all := f.live.Descendants(object)
	s := workload.Status{Pods: active(all)}
	s.Wanted, s.Ready = int32(len(s.Pods)), workload.ReadyPods(s.Pods)
	if controller, is := object.Object.(*corev1.ReplicationController); is {
		s.Wanted = ptr.Deref(controller.Spec.Replicas, 1)
	}
	// A pod that is being deleted ends as its containers take the signal, which says nothing of its work.
	all = slices.DeleteFunc(all, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	if s.Done = s.Ready >= s.Wanted; object.From.Model == nil && len(all) > 0 && every(all, hasFailed) {
		s.Failure = "all its pods have failed"
	}
	return s
}

func scaledToZero(d declared, object clustercache.Object, status workload.Status) bool {
	kind := modelOf(object)
	if job, isJob := object.Object.(*batchv1.Job); isJob {
		return ptr.Deref(job.Spec.Parallelism, 1) == 0
	}
	if kind == nil || status.Wanted > 0 && kind.Status != nil {
		return false
	}
	return switchedOff(kind, contentOf(object)) || kind.Custom() && kind.Status != nil && !kind.Finishes && d.Pods > 0
}

func contentOf(object clustercache.Object) *unstructured.Unstructured {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object.Object) // Kubernetes' own types always convert.
	return &unstructured.Unstructured{Object: content}
}

// observeLastRun is for a CronJob, which is ready while a run comes and goes.
func (f family) observeLastRun(w workloadFacts, status workload.Status, below []clustercache.Object) workloadFacts {
	if status.Failure != "" {
		return w.in(faulty, "has failed in its last run")
	}
	queue := queueOf(below)
	if troubled, found := w.troubledBy(status.Pods); found && !queue.held && !queue.crowdsOut(status.Pods) {
		return troubled
	}
	return w.in(ready, "is ready")
}

func (f family) observePods(w workloadFacts, object clustercache.Object, status workload.Status, below []clustercache.Object, queue queueState) workloadFacts {
	makers := f.makers(object, status, below)
	if slices.ContainsFunc(makers, func(m maker) bool { return m.Refusal != "" }) {
		_, troubled := w.troubledBy(status.Pods)
		w.refusedByQuota = !troubled && every(makers, func(m maker) bool { return m.Refusal == "" || strings.Contains(m.Refusal, "exceeded quota") })
		return w.in(faulty, "is refused a pod, by the quota or another rule")
	}
	if troubled, found := w.troubledBy(status.Pods); found {
		if troubled.crowdedOut = queue.crowdsOut(status.Pods); troubled.crowdedOut {
			return troubled.in(unplaced, "is admitted, and waits for room on a node")
		}
		return troubled
	}
	pods := slices.Concat(status.Pods, status.OldPods)
	readyPods, moving := workload.ReadyPods(pods), slices.ContainsFunc(pods, isMoving)
	// A controller's status lags behind its pods, and an operator may have none.
	done := status.Running || status.Done && !status.Suspended && (w.finishes || readyPods >= status.Wanted)
	if modelOf(object) == nil {
		done = done && every(makers, func(m maker) bool { return m.Done || m.Running })
	}
	switch {
	// The part of an operator's group that Berth's cohort has started may need the rest to become ready.
	case queue.held && (!moving || queue.hasCards && clustercache.IsCustom(object.From.Kind)):
		return w.in(queued, "waits in its queue")
	case done:
		return w.in(ready, "is ready")
	}
	for _, m := range makers {
		if lacking, patience := f.lacks(m); lacking > 0 && !moving && !status.Suspended {
			return w.lacking(report.Count(lacking, "pod"), patience)
		}
	}
	if w = w.awaiting(pods); w.finishes || readyPods >= status.Wanted {
		return w.in(starting, "is starting pods or replacing them")
	}
	return w.in(starting, fmt.Sprintf("has %d of %s ready", readyPods, report.Count(int(status.Wanted), "pod")))
}

func (w workloadFacts) lacking(pods string, patience time.Duration) workloadFacts {
	w.patience = patience
	return w.in(stalled, "lacks "+pods+", which the quota or another rule may refuse")
}

// sight adds what the pods tell of a custom resource without a model.
func (f family) sight(object clustercache.Object) sighting {
	s := sight(object, false)
	if pods := f.live.Descendants(object); modelOf(object) == nil && len(active(pods)) > 0 {
		s.PodsAt = object.GetGeneration()
	} else if modelOf(object) == nil && slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded && pod.DeletionTimestamp == nil
	}) {
		s.DoneAt = object.GetGeneration()
	}
	return s
}
