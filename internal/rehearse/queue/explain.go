package queue

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

// maxNamed bounds the workloads that one note names.
const maxNamed = 5

// Wait says why a workload that Admit has just made wait is not admitted now.
func (k *Kueue) Wait(w *Workload) cause.Cause {
	r := w.prepared
	c := cause.Cause{Rule: cause.QueueWaits, Effect: cause.Degrades, Related: r.queue.ref(), Transient: true, Fields: []string{w.queue.path}}
	if short := r.shortage(k.used[Now]); short != nil {
		c.Shortfalls, c.Fields = short.shortfalls(), short.fields()
		used := amounts{}
		used.add(k.used[Now][r.queue.Name], 1)
		c = c.With(short.standing(used)...).With(k.holders(r, short.resources())...)
	}
	l := k.ahead(r)
	if c = c.With(k.tell(l.seen, l.unseen, cause.QueuedAhead)...); k.mustLetOthersGo(r) {
		c = c.With(cause.Note{Topic: cause.QueueIsStrict})
	}
	return c
}

// holders tells who has the resources: the queue's own workloads, and those of the queues in its cohort that borrow them.
func (k *Kueue) holders(r *request, short []flavorResource) []cause.Note {
	var seen []*Booking
	unseen, rules := 0, r.queue.Spec.Preemption
	mayPreempt := false
	for _, q := range r.queue.root().queues() {
		if q != r.queue && !k.used[Now].borrowsAny(q, short) {
			continue
		}
		seen = append(seen, slices.DeleteFunc(k.admitted(q.Name, Now), func(b *Booking) bool { return !b.usesAny(short) })...)
		if rest := k.unseen[q.Name]; rest != nil && (&Booking{taken: rest.taken}).usesAny(short) {
			unseen += max(1, rest.reserving)
			mayPreempt = mayPreempt || q == r.queue && rules.WithinQueue.isSet() || q != r.queue && rules.Reclaim.isSet()
		}
	}
	notes := k.tell(seen, unseen, cause.QueueHeldBy)
	if mayPreempt {
		notes = append(notes, cause.Note{Topic: cause.QueueMayPreempt})
	}
	return notes
}

// Preemption is the warning about an admission that has victims. They may all be borrowers of its queue's quota.
func (k *Kueue) Preemption(w *Workload, victims []*Booking, borrowers bool) cause.Cause {
	c := cause.Cause{Rule: cause.QueuePreempts, Effect: cause.Degrades, Related: w.prepared.queue.ref(), Fields: []string{w.queue.path}}
	if borrowers {
		c.Rule = cause.QueuePreemptsBorrowers
	} else if w.class.name != "" {
		c.Fields = []string{w.class.path}
	}
	return c.With(k.tell(victims, 0, cause.QueueVictim)...)
}

// tell names the workloads of the release's own namespace. Any other is only counted, since it may be another tenant's.
func (k *Kueue) tell(bookings []*Booking, others int, topic cause.Topic) (notes []cause.Note) {
	for _, b := range bookings {
		if b.Namespace != k.api.Namespace() || b.inFlight {
			others++
			continue
		}
		switch ref := k.stated(b); {
		case slices.ContainsFunc(notes, func(note cause.Note) bool { return note.Object == ref }):
		case len(notes) == maxNamed:
			others++
		default:
			notes = append(notes, cause.Note{Topic: topic, Object: ref})
		}
	}
	if others > 0 {
		notes = append(notes, cause.Note{Topic: topic, Amount: quantityOf("", float64(others))})
	}
	return notes
}

// stated is the object by which its users know a workload.
func (k *Kueue) stated(b *Booking) cause.Ref {
	ref := cause.Ref{Kind: snapshot.Workload, Namespace: b.Namespace, Name: b.name}
	for _, owner := range b.owners {
		if ref = b.refTo(owner); ref.Kind != snapshot.Pod {
			return ref
		}
	}
	pod := apiserver.Get[corev1.Pod](k.api, ref.Namespace, ref.Name)
	if pod == nil || cause.ControllerOf(pod).Name == "" {
		return ref
	}
	ref = cause.ControllerOf(pod)
	if hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
		ref.Kind, ref.Name = deploymentKind, strings.TrimSuffix(ref.Name, "-"+hash)
	}
	return ref
}
