package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/queue"
)

// passesKueue plays Kueue's webhooks on a run's object, finds its queue, and reports whether the object stays.
func (r *run) passesKueue() bool {
	w, api := r.w, r.m.API
	switch {
	case r.parent != nil && r.parent.queued() != nil:
		return true
	case !queue.Manages(w.Kind):
		if r.kind.Custom() {
			w.Queue = queue.NameOf(api, w.Object)
		}
		return true
	}
	reviewed, name, refusals := queue.Review(api, w.Object, w.Before)
	for _, refusal := range refusals {
		w.Report(refusal)
	}
	switch {
	case len(refusals) == 0:
		if name != "" && queue.UpdateUnseen(reviewed, w.Before) {
			w.AddGap(w.Gap(cause.WithheldParts, cause.Withheld, ""))
		}
		if w.Queue = name; reviewed != w.Object {
			w.Object = reviewed
			api.Put(reviewed.DeepCopy())
		}
		return true
	case w.Before == nil:
		api.Delete(w.Kind, w.Namespace, w.Name)
	default:
		api.Put(w.Before.DeepCopy())
	}
	r.m.Refused(w.Ref)
	return false
}

// queued is the run, or the one above it, that has a queue. It is nil if there is none.
func (r *run) queued() *run {
	for r != nil && r.w.Queue == "" {
		r = r.parent
	}
	return r
}

// dropQueueGates removes the gates of Kueue's webhook, which a pod has from the snapshot or from a dry run. Tickets stand for them.
func dropQueueGates(spec *corev1.PodSpec) {
	spec.SchedulingGates = slices.DeleteFunc(slices.Clone(spec.SchedulingGates), queue.IsGate)
}
