package controllers

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// run is one workload in play, with what the rehearsal notes about it beside its model.
type run struct {
	m    *Manager
	kind *workload.Kind
	w    *workload.Workload
	// parent made it, and holds its spec at specPath.
	parent   *run
	specPath string
	children []*run
	// unstated says that it is the cluster's, and no part of the release.
	unstated bool

	// samples holds the first new pod of each set, as its controller sent it.
	samples map[*workload.Replicas]*corev1.Pod
	// admitted are the new pods of the current templates.
	admitted []*workload.Pod
	// restarts says that it replaced a running pod, and podsUnknown that the snapshot lacks pods that it is known to have.
	restarts, podsUnknown bool
	judged, abandoned     bool
}

func runOf(set *workload.Replicas) *run { return set.Cluster.(cluster).run }

func (r *run) start(object, before *unstructured.Unstructured, hook bool) {
	m := r.m
	r.w = &workload.Workload{
		Cluster: cluster{r}, Ref: cause.RefTo(object), Object: object, Before: before, Hook: hook, Order: m.Order.Order,
	}
	r.samples, m.runs = map[*workload.Replicas]*corev1.Pod{}, append(m.runs, r)
	if r.passesKueue() {
		r.kind.Model(r.w)
	}
	sets := r.w.Sets
	r.podsUnknown = before != nil && (!r.seesWhatItMade() || !r.kind.Custom() && len(sets) > 0 && len(sets[0].Pods()) == 0 && hadPods(before))
	if r.kind.Custom() && (len(sets)+len(r.children) == 0 || slices.ContainsFunc(sets, func(set *workload.Replicas) bool { return set.GapIfResumed != nil })) {
		m.HasOperators = true
	}
}

// seesWhatItMade is false if the snapshot lacks the pods, or a kind through which an operator's pods are found.
func (r *run) seesWhatItMade() bool {
	unknown := func(kind schema.GroupKind) bool { return !r.m.API.Knows(kind, r.w.Namespace) }
	return !unknown(snapshot.Pod) && (!r.kind.Custom() || !slices.ContainsFunc(r.kind.Makes, unknown))
}

func hadPods(before *unstructured.Unstructured) bool {
	return slices.ContainsFunc([]string{"replicas", "currentNumberScheduled"}, func(field string) bool {
		n, _, _ := unstructured.NestedInt64(before.Object, "status", field)
		return n > 0
	})
}

// family is the run and those of the workloads that it made, at any depth.
func (r *run) family() []*run {
	runs := []*run{r}
	for _, child := range r.children {
		runs = append(runs, child.family()...)
	}
	return runs
}

// abandon undoes what a workload has done, for one that is deleted or stated a second time.
func (r *run) abandon() {
	r.abandoned, r.judged = true, true
	for _, set := range r.w.Sets {
		for _, p := range set.Pods() {
			if p.Adopted {
				r.m.pods.remove(p)
			} else {
				p.Delete()
			}
		}
		for _, revision := range set.Revisions() {
			for _, name := range revision.Succeeded {
				r.m.API.Delete(snapshot.Pod, r.w.Namespace, name)
			}
		}
	}
	for _, child := range r.children {
		r.m.Delete(child.w.Ref)
	}
}

// complete ends a pod, which frees its node and its quota but leaves the object.
func (r *run) complete(p *workload.Pod) {
	r.release(p)
	succeeded := *p.Pod
	succeeded.Status.Phase = corev1.PodSucceeded
	r.m.API.Put(&succeeded)
	p.Revision.Succeeded = append(p.Revision.Succeeded, p.Name)
}

// release takes a pod off its node and out of its revision.
func (r *run) release(p *workload.Pod) {
	r.m.pods.remove(p)
	r.m.noteMove(p, Move{Leaves: true})
	r.m.Scheduler.Vacate(p.Pod)
	r.m.devices.release(p.Pod)
	p.Revision.Pods = slices.DeleteFunc(p.Revision.Pods, func(other *workload.Pod) bool { return other == p })
	p.State = workload.Gone
	r.m.moves++
	r.m.retryEpoch++
}

// origin finds a path of this workload in the object that the release states.
func (r *run) origin(path string) Origin {
	if r.parent == nil {
		return Origin{r.w.Ref, path}
	}
	return r.parent.origin(inParent(r.specPath, path))
}

// inParent is where a workload that holds another's spec at specPath holds a path of that other.
func inParent(specPath, path string) string {
	if rest, inSpec := strings.CutPrefix(path, "spec"); inSpec {
		return specPath + rest
	}
	// A template has its metadata beside its spec.
	return strings.TrimSuffix(specPath, "spec") + path
}

// blame turns a cause about this workload into one about the object that the release states.
func (r *run) blame(c cause.Cause) cause.Cause {
	if c.Object != r.w.Ref {
		return c
	}
	if r.w.Review != nil {
		c = r.w.Review(c)
	}
	if c.Fields = r.w.StatedPaths(c.Fields); r.parent == nil {
		return c
	}
	c.Object, c.Fields, c.Doubts = r.origin("").Workload, slices.Clone(c.Fields), slices.Clone(c.Doubts)
	for i, field := range c.Fields {
		c.Fields[i] = r.origin(field).Template
	}
	for i, doubt := range c.Doubts {
		c.Doubts[i].Gap = r.blameGap(doubt.Gap)
	}
	return c
}

func (r *run) blameGap(gap cause.Gap) cause.Gap {
	if gap.Object == r.w.Ref {
		gap.Object = r.origin("").Workload
	}
	return gap
}
