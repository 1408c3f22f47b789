package health

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/workload"
)

// ending is how a Job or its like has ended, or "" while it has not.
type ending string

const (
	endSucceeded ending = "succeeded"
	endFailed    ending = "failed"
	// endDeleted came before it had finished.
	endDeleted ending = "deleted"
)

// sighting is what was last seen of an object whose absence would not tell what became of it: a Job, a bare pod,
// or a custom resource that only its pods have shown to be a workload. Its JSON is a stored format.
type sighting struct {
	UID     types.UID `json:"uid"`
	Created time.Time `json:"created"`
	// Run counts how often an operator has started it anew after an end.
	Run    int    `json:"run,omitempty"`
	Ending ending `json:"ending,omitempty"`
	// Ended is zero where the object does not tell.
	Ended time.Time `json:"ended,omitzero"`
	// PodsAt is the latest generation at which a custom resource without a model had pods, and DoneAt that at which they had all ended.
	PodsAt int64 `json:"podsAt,omitempty"`
	DoneAt int64 `json:"doneAt,omitempty"`
}

// lacksPods is true of a custom resource that has had pods under its present spec, and did not see them through.
func (s sighting) lacksPods(object clustercache.Object) bool {
	return s.UID == object.GetUID() && s.PodsAt == object.GetGeneration() && s.PodsAt > s.DoneAt
}

func mayEnd(object clustercache.Object) bool {
	kind := modelOf(object)
	return kind != nil && kind.Status != nil && (kind.Finishes || kind.RunsOnce)
}

// sight takes an object as it is, or as it was when it was deleted.
func sight(object clustercache.Object, deleted bool) sighting {
	s := sighting{UID: object.GetUID(), Created: object.GetCreationTimestamp().Time}
	var status workload.Status
	// A pod that is being deleted ends as its containers take the signal, which says nothing of its work.
	if _, isPod := object.Object.(*corev1.Pod); mayEnd(object) && (!isPod || object.GetDeletionTimestamp() == nil) {
		status = modelOf(object).Status(object.Object, workload.Live{})
	}
	switch {
	case status.Completed:
		s.Ending, s.Ended = endSucceeded, endOf(object)
	case status.Failure != "":
		s.Ending, s.Ended = endFailed, endOf(object)
	case deleted || object.GetDeletionTimestamp() != nil:
		s.Ending = endDeleted
	}
	return s
}

// endOf is the time of an object's latest condition, or what a RayJob has in its place.
func endOf(object clustercache.Object) (latest time.Time) {
	note := func(at time.Time) {
		if at.After(latest) {
			latest = at
		}
	}
	switch o := object.Object.(type) {
	case *batchv1.Job:
		for _, condition := range o.Status.Conditions {
			note(condition.LastTransitionTime.Time)
		}
	case *corev1.Pod:
		if condition := podutil.GetPodReadyCondition(o.Status); condition != nil {
			note(condition.LastTransitionTime.Time)
		}
	case *unstructured.Unstructured:
		conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
		for _, holder := range append(conditions, o.Object["status"]) {
			fields, _ := holder.(map[string]any)
			for _, name := range []string{"lastTransitionTime", "endTime", "completionTime"} {
				text, _ := fields[name].(string)
				at, _ := time.Parse(time.RFC3339, text)
				note(at)
			}
		}
	}
	return latest
}

// supersedes orders the sightings that replicas have made of objects of one name.
func (s sighting) supersedes(known sighting) bool {
	if s.UID != known.UID {
		return s.Created.After(known.Created)
	}
	if s.Run != known.Run {
		return s.Run > known.Run
	}
	return s.PodsAt > known.PodsAt || s.DoneAt > known.DoneAt || known.Ending == "" && s.Ending != "" || known.Ending == endDeleted && (s.Ending == endSucceeded || s.Ending == endFailed)
}

// absent says what has become of a declared object that does not exist. seen is zero if nobody saw it.
// deployed says that Helm has applied it. It reports false of an object that nothing calls for.
func absent(d declared, kind *workload.Kind, seen sighting, deployed bool, now time.Time) (_ workloadFacts, counts bool) {
	w := workloadFacts{ref: d.ref, uid: seen.UID, since: seen.Ended, finishes: true}
	outlived := d.TTL != nil && (seen.UID == "" && deployed || seen.UID != "" && now.Sub(seen.Created) >= time.Duration(*d.TTL)*time.Second)
	switch {
	case seen.Ending == endSucceeded:
		return w.in(completed, "has completed"), true
	case seen.Ending == endFailed:
		return w.in(failed, "has failed"), true
	case d.optional:
		return w, false
	case seen.Ending == "" && outlived:
		w.assumed = true
		return w.in(completed, "was removed by its time to live before Berth saw how it ended"), true
	}
	w.deletable = kind != nil && (kind.GroupKind() == workload.PodKind || kind.IgnoresStop != nil)
	return w.in(gone, "is gone"), !d.Unlikely || seen.UID != ""
}
