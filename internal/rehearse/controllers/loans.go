package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/workload"
)

// loans follows the accelerators that a release borrows in its cohort, and those that it takes back, over all its workloads.
type loans struct {
	// shared says that some workload has held accelerators in a cohort.
	shared bool
	// peak is the most that it borrows at any moment, and steady the most while its Jobs run or once it has come up.
	peak, steady loan
	takenBack    loan
	borrowers    []*queue.Booking
}

// loan is one with the tickets that it concerned then.
type loan struct {
	queue.Loan
	tickets []*ticket
}

func (l *loan) raise(to queue.Loan, holders []*ticket) {
	if to.Exceeds(l.Loan) {
		l.Loan, l.tickets = to, slices.DeleteFunc(slices.Clone(holders), func(t *ticket) bool { return !to.Concerns(t.booking) })
	}
}

// sharing are the tickets that hold accelerators in a cohort.
func (k *kueue) sharing() (tickets []*ticket, bookings []*queue.Booking) {
	for _, t := range k.all {
		if t.state == admitted && t.booking != nil && !t.run.abandoned && k.model().SharesAccelerators(t.booking) {
			tickets, bookings = append(tickets, t), append(bookings, t.booking)
		}
	}
	if len(tickets) > 0 {
		k.loans.shared = true
		k.model().FollowOutside(k.m.Scheduler.PodsOf)
	}
	return tickets, bookings
}

// noteAdmission comes after each one.
func (k *kueue) noteAdmission(t *ticket, decision queue.Decision) {
	if !k.model().SharesAccelerators(t.booking) {
		return
	}
	tickets, bookings := k.sharing()
	k.loans.peak.raise(k.model().Borrowed(bookings), tickets)
	if decision.Reclaims {
		k.loans.borrowers = append(k.loans.borrowers, decision.Victims...)
	}
	// Who borrows by the time that a CronJob runs is not known.
	if len(k.loans.borrowers) > 0 && !t.late && !t.run.root().kind.Deferred {
		k.loans.takenBack.raise(k.model().TakenBack(t.booking, k.loans.borrowers), tickets)
	}
}

// noteJobs comes before Jobs finish, and give their quota back.
func (k *kueue) noteJobs() {
	if tickets, bookings := k.sharing(); slices.ContainsFunc(tickets, func(t *ticket) bool { return t.workload.Finishes }) {
		k.loans.steady.raise(k.model().Borrowed(bookings), tickets)
	}
}

func (r *run) root() *run {
	for r.parent != nil {
		r = r.parent
	}
	return r
}

// Loans says what the release borrows and what it takes back, once it has come up.
func (m *Manager) Loans() (causes []cause.Cause) {
	k := m.kueue
	if tickets, bookings := k.sharing(); len(tickets) > 0 {
		k.loans.steady.raise(k.model().Borrowed(bookings), tickets)
	}
	switch l := k.loans; {
	case !l.steady.IsZero():
		causes = append(causes, l.steady.cause(cause.QueueBorrows, cause.Degrades).With(l.steady.losses()...))
	case !l.peak.IsZero():
		causes = append(causes, l.peak.cause(cause.QueueBorrowsBriefly, cause.Informs))
	}
	if back := k.loans.takenBack; len(back.tickets) > 0 {
		causes = append(causes, back.cause(cause.QueueReclaims, cause.Informs))
	}
	return causes
}

func (l loan) cause(rule cause.Rule, effect cause.Effect) cause.Cause {
	first := l.tickets[0]
	c := first.run.blame(l.Explain(cause.Cause{Rule: rule, Effect: effect, Object: first.run.w.Ref, Fields: l.Fields(first.workload)}))
	for _, t := range l.tickets {
		if other := t.run.root().w.Ref; other != c.Object {
			c.Notes = addOnce(c.Notes, cause.Note{Topic: cause.LoanSharedWith, Object: other})
		}
	}
	return c
}

// losses are what does not come back after an interruption.
func (l loan) losses() (notes []cause.Note) {
	for _, t := range l.tickets {
		stated := t.run.root().w.Ref
		if stated.Kind == workload.PodKind {
			notes = addOnce(notes, cause.Note{Topic: cause.InterruptionDeletesPod, Object: stated})
			continue
		}
		if t.workload.Finishes {
			notes = addOnce(notes, cause.Note{Topic: cause.InterruptionRestartsJob, Object: stated})
		}
		for _, set := range t.workload.PodSets {
			for _, volume := range set.Template.Spec.Volumes {
				if isScratchDisk(volume) {
					notes = addOnce(notes, cause.Note{Topic: cause.InterruptionEmptiesVolume, Object: stated, Detail: volume.Name})
				}
			}
		}
	}
	return notes
}

// isScratchDisk leaves out shared memory, which nobody expects to last.
func isScratchDisk(volume corev1.Volume) bool {
	return volume.Ephemeral != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumDefault
}

func addOnce(notes []cause.Note, note cause.Note) []cause.Note {
	if slices.ContainsFunc(notes, func(other cause.Note) bool {
		return other.Topic == note.Topic && other.Object == note.Object && other.Detail == note.Detail
	}) {
		return notes
	}
	return append(notes, note)
}
