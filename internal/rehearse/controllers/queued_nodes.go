package controllers

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/scheduler"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// lastingPods are the release's pods that keep running.
func (m *Manager) lastingPods() sets.Set[types.UID] {
	own := sets.New[types.UID]()
	for _, set := range setsOf(m.runs) {
		for _, p := range set.Pods() {
			if !set.Finishes {
				own.Insert(p.UID)
			}
		}
	}
	return own
}

// onlyPasses is true of a ticket that its queue never makes wait, whatever the nodes hold.
func (k *tickets) onlyPasses(t *ticket) bool {
	return t.booking != nil && k.model().OnlyPasses(t.booking)
}

// waitsForRoom is the answer for an admitted pod that finds no node. A queue is there for waiting, so nodes that others
// fill are no error. It reports false if the set would not fit even without those others.
func (j judge) waitsForRoom(p *workload.Pod, c cause.Cause) (_ []cause.Cause, waits bool) {
	t := j.m.kueue.of(p)
	if t == nil && !j.m.yuniKorn.waited[j.Replicas] || t != nil && j.m.kueue.onlyPasses(t) {
		return nil, false
	}
	own := j.m.lastingPods()
	rivals := slices.DeleteFunc(setsOf(j.m.runs), func(set *workload.Replicas) bool { return set.Finishes || set == j.Replicas })
	doubt := cause.Doubt{Note: cause.Note{Topic: cause.AdmittedToWait}}
	nodes, freed := j.withoutPods(func(pod *corev1.Pod) bool { return !own.Has(pod.UID) })
	switch {
	case !freed:
		return nil, false
	case j.placeMissing(nodes, append(rivals, j.Replicas)):
		// A rollout has got only as far as this pod, and larger ones may yet be stuck behind it.
		if old := j.OldPods(); len(old) > 0 && j.m.Scheduler.CompareSize(p.Pod, old[0].Pod) != 0 {
			doubt.Gap = j.Gap(cause.PodPlacement, cause.NodeUnsureLater, "")
		}
	case j.fitsAlone():
		doubt.Gap = j.Gap(cause.PodPlacement, cause.NodeUnsureLater, "")
	default:
		return nil, false
	}
	if c.Transient = doubt.Gap == (cause.Gap{}); c.Transient && (t == nil || t.waitedFor != nil) {
		return nil, true // The warning about its queue says it all.
	}
	return []cause.Cause{c.Doubted(doubt)}, true
}

// fitsAlone is true if the set could have its nodes with all other pods gone, the release's own too.
func (j judge) fitsAlone() bool {
	own := sets.New[types.UID]()
	for _, p := range j.Pods() {
		own.Insert(p.UID)
	}
	nodes, _ := j.withoutPods(func(pod *corev1.Pod) bool { return !own.Has(pod.UID) })
	return j.placeMissing(nodes, []*workload.Replicas{j.Replicas})
}

// withoutPods is a copy of the nodes that lacks some pods, and reports whether there were any. A node's own pods never leave it.
func (j judge) withoutPods(leaves func(*corev1.Pod) bool) (nodes *scheduler.Scheduler, freed bool) {
	nodes = j.m.Scheduler.Fork(j.m.ctx, j.m.API.Fork(j.m.API.Snapshot(), j.m.API.Namespace()), j.m.Order.Scoring)
	for _, node := range nodes.Nodes() {
		for _, pod := range nodes.PodsOn(node.Name) {
			if !snapshot.BelongsToNode(pod) && leaves(pod) {
				nodes.Vacate(pod)
				freed = true
			}
		}
	}
	return nodes, freed
}

// placeMissing reports whether all the admitted pods that the last of some sets lacks get a node, after those of the others.
func (j judge) placeMissing(nodes *scheduler.Scheduler, all []*workload.Replicas) (placed bool) {
	for _, set := range all {
		placed = true
		for _, request := range j.missing(set) {
			var placement *scheduler.Placement
			var err error
			j.m.API.WithGates(func() { placement, err = nodes.Place(request) })
			if j.Fail(err); placement == nil {
				placed = false
				break
			}
		}
	}
	return placed
}

// missing are a set's pending pods, and stand-ins for those that it has yet to make. A Job's pods can take turns.
func (j judge) missing(set *workload.Replicas) (requests []scheduler.Request) {
	for _, p := range set.Pods() {
		if p.State == workload.Pending && (j.m.kueue.of(p) != nil || j.m.yuniKorn.waited[set]) && !j.m.kueue.gates(p) {
			request, _ := j.m.pods.request(p)
			requests = append(requests, request)
		}
	}
	if len(requests) == 0 || set.Finishes {
		return requests[:min(1, len(requests))]
	}
	for i := len(set.Pods()); i < min(set.Count, workload.MaxPods) && !set.PerNode; i++ {
		standIn := requests[0].Pod.DeepCopy()
		standIn.Name, standIn.UID = fmt.Sprintf("%s-%d", standIn.Name, i), types.UID(fmt.Sprintf("%s-%d", standIn.UID, i))
		if standIn.Spec.Volumes, standIn.Status = nil, (corev1.PodStatus{}); set.Current.PodsDiffer && standIn.Spec.Affinity != nil {
			standIn.Spec.Affinity.PodAffinity = nil
		}
		requests = append(requests, scheduler.Request{Pod: standIn})
	}
	return requests
}
