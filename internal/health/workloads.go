package health

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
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

// These are how long a controller may take to make a pod that is due. A Job waits up to six minutes after a failure.
const (
	controllerTime = 4 * time.Second
	operatorTime   = time.Minute
	jobBackoffTime = 7 * time.Minute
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
		w.finishes, w.switchable, w.marked = kind.Finishes || status.Completed, len(kind.Stop) > 0, w.marked || record.Stopped()
	}
	queue := queueOf(below)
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
	if s.Done = s.Ready == s.Wanted; object.From.Model == nil && len(all) > 0 && every(all, hasFailed) {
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
	if troubled, found := w.troubledBy(status.Pods); found && !queueOf(below).held {
		return troubled
	}
	return w.in(ready, "is ready")
}

func (f family) observePods(w workloadFacts, object clustercache.Object, status workload.Status, below []clustercache.Object, queue queueState) workloadFacts {
	makers := f.makers(object, status, below)
	if slices.ContainsFunc(makers, func(m maker) bool { return m.Refusal != "" }) {
		return w.in(faulty, "is refused a pod, by the quota or another rule")
	}
	if troubled, found := w.troubledBy(status.Pods); found {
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
	case queue.held && !moving:
		return w.in(queued, "waits in its queue")
	case done:
		return w.in(ready, "is ready")
	}
	for _, m := range makers {
		if lacking, patience := f.lacks(m); lacking > 0 && !moving && !status.Suspended {
			w.patience = patience
			return w.in(stalled, "lacks "+report.Count(lacking, "pod")+", which the quota or another rule may refuse")
		}
	}
	if w.finishes || readyPods >= status.Wanted {
		return w.in(starting, "is starting pods or replacing them")
	}
	return w.in(starting, fmt.Sprintf("has %d of %s ready", readyPods, report.Count(int(status.Wanted), "pod")))
}

// maker is an object whose controller makes pods.
type maker struct {
	clustercache.Object
	workload.Status
}

// makers are the workloads that an operator has made of an object, and then the object. A ReplicaSet is judged through its Deployment.
func (f family) makers(object clustercache.Object, status workload.Status, below []clustercache.Object) (makers []maker) {
	for _, part := range below {
		kind := modelOf(part)
		if kind == nil || kind.Status == nil || part.GetDeletionTimestamp() != nil || !clustercache.IsCustom(object.From.Kind) {
			continue
		}
		switch part.Object.(type) {
		case *corev1.Pod, *appsv1.ReplicaSet:
		default:
			if status := kind.Status(part.Object, f.live); status.Failure == "" {
				makers = append(makers, maker{part, status})
			}
		}
	}
	return append(makers, maker{object, status})
}

// lacks is how many pods a maker has yet to create, and how long that may take.
func (f family) lacks(m maker) (pods int, patience time.Duration) {
	wanted, patience := int(m.Wanted), operatorTime
	present := slices.DeleteFunc(f.live.Descendants(m.Object), hasFailed)
	switch object := m.Object.Object.(type) {
	case *corev1.Pod, *appsv1.Deployment, *appsv1.ReplicaSet, *batchv1.CronJob:
		return 0, 0 // These tell of a refusal, or make no pods themselves.
	case *appsv1.StatefulSet:
		patience = controllerTime + time.Duration(object.Spec.MinReadySeconds)*time.Second
	case *appsv1.DaemonSet:
		patience = controllerTime
	case *batchv1.Job:
		if ptr.Deref(object.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName {
			return 0, 0
		}
		parallelism, succeeded := int(ptr.Deref(object.Spec.Parallelism, 1)), max(int(object.Status.Succeeded), len(present)-len(active(present)))
		wanted, present = min(parallelism, int(ptr.Deref(object.Spec.Completions, int32(parallelism)))-succeeded), active(present)
		if patience = controllerTime; object.Status.Failed > 0 || slices.ContainsFunc(m.Pods, hasFailed) {
			patience = jobBackoffTime
		}
	}
	if m.Suspended || m.Completed || m.Running {
		return 0, 0
	}
	return wanted - len(present), patience
}
