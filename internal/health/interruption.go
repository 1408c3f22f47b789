package health

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/kube/kueue"
	"github.com/berth-sh/berth/internal/workload"
)

// interruption is the last time that Kueue took borrowed quota away from a workload. The cluster does not remember that
// of a pod, which is deleted with its Workload. Its JSON is a stored format.
type interruption struct {
	// At is by the cluster's clock, so that all replicas agree on it.
	At           time.Time `json:"at"`
	ClusterQueue string    `json:"clusterQueue,omitempty"`
	// Generation is the workload's at that time.
	Generation int64 `json:"generation,omitempty"`
	// Over says that the workload no longer waits for that quota, and Restarted that this is because it runs again.
	Over      bool `json:"over,omitempty"`
	Restarted bool `json:"restarted,omitempty"`
}

func (i interruption) open() bool { return !i.At.IsZero() && !i.Over }

// supersedes orders what replicas know of one workload.
func (i interruption) supersedes(known interruption) bool {
	return i.At.After(known.At) || i.At.Equal(known.At) && i.Over && !known.Over
}

// admissions are a live workload's dealings with Kueue. Its methods do no I/O.
type admissions struct {
	object   clustercache.Object
	status   workload.Status
	below    []clustercache.Object
	requests []*kueue.Workload
}

func (f family) admissions(object clustercache.Object) admissions {
	a := admissions{object: object, status: f.status(object), below: f.below(object)}
	for _, member := range a.below {
		if request, is := member.Object.(*kueue.Workload); is && request.DeletionTimestamp == nil {
			a.requests = append(a.requests, request)
		}
	}
	return a
}

// follow brings what is known of a workload's interruption up to date, and says whether the workload waits because of it.
func (a admissions) follow(known interruption, w workloadFacts, events []*kueue.Reclaim) (_ interruption, waits bool) {
	for _, reclaim := range a.reclaims(events) {
		if reclaim.At.After(known.At) && !reclaim.At.Before(a.object.GetCreationTimestamp().Time) {
			known = interruption{At: reclaim.At.UTC(), ClusterQueue: reclaim.ClusterQueue, Generation: a.object.GetGeneration()}
		}
	}
	if !known.open() {
		return known, false
	}
	// Watches that lag show a workload that lacks nothing, too. Only one of these tells that it is over.
	readmitted := slices.ContainsFunc(a.requests, func(request *kueue.Workload) bool { return !request.ReservedAt().Before(known.At) })
	changed := a.object.GetGeneration() > known.Generation || a.object.GetCreationTimestamp().After(known.At)
	switch whole := a.whole(); {
	case w.phase == off || w.phase == idle || w.phase == failed:
		known.Over = true
	case w.phase == completed:
		known.Over, known.Restarted = true, true
	case slices.ContainsFunc(whole, isHeld), len(whole) == 0 && a.status.Suspended:
		return known, true
	case len(whole) == 0 && a.podsLacking() > 0:
		// Once Kueue has admitted one pod again, it may be the controller that has yet to make the next.
		return known, !readmitted || w.refusedByQuota || slices.ContainsFunc(a.pods(), a.isOut)
	case readmitted || changed:
		known.Over, known.Restarted = true, true
	}
	return known, false
}

// reclaims are those that the workload's Workloads tell of, and those of the events that are about it.
func (a admissions) reclaims(events []*kueue.Reclaim) (found []*kueue.Reclaim) {
	for _, request := range a.requests {
		if reclaim := request.Reclaim(); reclaim != nil {
			found = append(found, reclaim)
		}
	}
	for _, event := range events {
		lost := func(request *kueue.Workload) bool { return request.UID == event.Workload }
		made := func(maker clustercache.Object) bool {
			return event.Pod != "" && workload.NamesPod(maker.From.Kind.Kind, maker.GetName(), event.Pod)
		}
		if slices.ContainsFunc(a.requests, lost) || made(a.object) || slices.ContainsFunc(a.below, made) {
			found = append(found, event)
		}
	}
	return found
}

// whole are the unfinished Workloads that stand for all its pods, or for groups of them.
func (a admissions) whole() []*kueue.Workload {
	return slices.DeleteFunc(slices.Clone(a.requests), func(request *kueue.Workload) bool { return request.OfPods() || request.Is("Finished") })
}

func isHeld(request *kueue.Workload) bool { return !request.Is("Admitted") || request.Is("Evicted") }

func (a admissions) pods() []*corev1.Pod {
	return active(slices.Concat(a.status.Pods, a.status.OldPods))
}

// podsLacking is for a workload whose pods Kueue admits one by one.
func (a admissions) podsLacking() int {
	return int(a.status.Wanted) - len(slices.DeleteFunc(a.pods(), a.isOut))
}

// isOut is true of a pod that waits for Kueue, or that Kueue is about to delete.
func (a admissions) isOut(pod *corev1.Pod) bool {
	return isGated(pod) || slices.ContainsFunc(a.requests, func(request *kueue.Workload) bool {
		return request.Is("Evicted") && len(request.OwnerReferences) == 1 && request.OwnerReferences[0].UID == pod.UID
	})
}

// addLacking adds what the workload waits for to a sum. The Workload of a pod that is ending may still be there
// beside that of its replacement, and a StatefulSet makes no further pod while one waits.
func (a admissions) addLacking(sum map[corev1.ResourceName]int64) {
	held := slices.DeleteFunc(slices.Clone(a.requests), func(request *kueue.Workload) bool { return !isHeld(request) || request.Is("Finished") })
	slices.SortFunc(held, func(x, y *kueue.Workload) int { return kueue.CompareTurns(y, x) })
	count := len(held)
	if count > 0 && len(a.whole()) == 0 {
		count = a.podsLacking()
	}
	for i := range count {
		for name, amount := range held[i%len(held)].Limits() {
			sum[name] += amount
		}
	}
}

// interrupted makes queued of all that only follows from an interruption. The ResourceQuota counts
// a pod until it has ended, so it may refuse the pod's replacement for as long.
func (w workloadFacts) interrupted() workloadFacts {
	if w.waitsForOwner = true; w.phase == unplaced || w.phase == faulty && !w.refusedByQuota {
		return w
	}
	w.since, w.patience = time.Time{}, 0
	return w.in(queued, "was interrupted")
}
