package controllers

import (
	"cmp"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/workload"
)

// tickets keeps a ticket for each of the release's queued objects, groups and pods, in the order of their arrival.
type tickets struct {
	m *Manager
	// built is Kueue's model, which a release without queues never needs.
	built *queue.Kueue
	all   []*ticket
	// ofPod has nil for a pod that needs no ticket of its own.
	ofPod map[*workload.Pod]*ticket
	ofRun map[*run]*ticket
	// known is how many of the runs have been looked at.
	known int
}

func (k *tickets) model() *queue.Kueue {
	if k.built == nil {
		k.built = queue.New(k.m.API)
		k.built.Hold(k.m.Scheduler.StandIns(k.m.API.Namespace()))
		k.built.Collect(k.m.API.Namespace())
	}
	return k.built
}

// of is the ticket that a pod runs under, or nil.
func (k *tickets) of(p *workload.Pod) *ticket { return cmp.Or(k.ofPod[p], k.whole(p.Revision.Set)) }

func (k *tickets) whole(set *workload.Replicas) *ticket { return k.ofRun[runOf(set).queued()] }

// holds is true of a pod set that is suspended until Kueue admits it.
func (k *tickets) holds(set *workload.Replicas) bool {
	t := k.whole(set)
	return t != nil && t.state == waiting
}

// gates is true of a pod that the scheduler must leave alone.
func (k *tickets) gates(p *workload.Pod) bool {
	t := k.ofPod[p]
	return t != nil && (t.state == waiting || t.state == neverAdmitted)
}

func (k *tickets) waiting(sets []*workload.Replicas) (found []*ticket) {
	for _, t := range k.all {
		if t.state == waiting && slices.ContainsFunc(sets, func(set *workload.Replicas) bool { return runOf(set) == t.run }) {
			found = append(found, t)
		}
	}
	return found
}

// update issues tickets for what is new, and gives back the quota of what has ended.
func (k *tickets) update() {
	k.dropEnded()
	for ; k.known < len(k.m.runs); k.known++ {
		if r := k.m.runs[k.known]; r.w.Queued && !r.abandoned && len(r.w.Sets) > 0 {
			k.issueWhole(r)
		}
		for _, set := range setsOf(k.m.runs[k.known : k.known+1]) {
			for _, p := range set.Pods() {
				k.issue(p)
			}
		}
	}
	for _, p := range k.m.pods.pending {
		k.issue(p.Pod)
	}
}

func (k *tickets) dropEnded() {
	for _, t := range slices.Clone(k.all) {
		switch {
		case t.run.abandoned && t.adopted:
			// Its pods may stay, and their quota with them.
			k.model().SetLasting(t.booking, false)
			k.model().Collect(t.run.w.Namespace)
		case t.run.abandoned, t.ended() && !k.keepsPlace(t):
			k.model().Release(t.booking)
			k.model().Release(t.workload.Place)
		default:
			continue
		}
		k.all = slices.DeleteFunc(k.all, func(other *ticket) bool { return other == t })
	}
}

// keepsPlace is true of a group whose pods are only being replaced. Its Workload outlives them.
func (k *tickets) keepsPlace(t *ticket) bool {
	return t.group != nil && t.state == admitted && !k.surges(t)
}

// surges is true while a group's run has more groups than it wants in the end.
func (k *tickets) surges(t *ticket) bool {
	wanted, _ := t.siblings()
	return len(slices.DeleteFunc(slices.Clone(k.all), func(other *ticket) bool { return other.run != t.run })) > wanted
}

func (k *tickets) issueWhole(r *run) {
	t := &ticket{run: r, workload: queue.Whole(r.w), whole: true}
	t.workload.Finishes = r.kind.Finishes || !slices.ContainsFunc(r.w.Sets, func(set *workload.Replicas) bool { return !set.Finishes })
	k.all, k.ofRun[r] = append(k.all, t), t
	if r.w.Before == nil {
		k.model().Collect(r.w.Namespace)
		return
	}
	booking := k.model().Of(r.w.Ref)
	if booking == nil && !queue.IsSuspended(r.w.Before) && !t.finished() {
		booking = k.model().Assume(queue.Earlier(r.kind, r.w))
	}
	switch runs := len(podsOf(r)) > 0 || booking != nil && booking.Admitted(); {
	case !runs && booking == nil && t.finished():
		t.state = admitted
	case !runs:
		k.keepWaiting(t, booking)
	case queue.Outgrown(r.kind, r.w.Object, r.w.Before):
		k.model().Release(booking)
		t.stop()
		r.restarts = true
		r.w.Causes = slices.DeleteFunc(r.w.Causes, func(c cause.Cause) bool { return c.Rule == cause.OperatorKeepsPods })
	default:
		k.adopt(t, booking)
	}
}

func (k *tickets) keepWaiting(t *ticket, place *queue.Booking) {
	if t.workload.Place = place; place == nil {
		k.model().AssumeWaiting(t.workload)
	}
}

func (k *tickets) adopt(t *ticket, booking *queue.Booking) {
	if t.state, t.booking, t.adopted = admitted, booking, booking != nil; booking != nil {
		k.model().SetLasting(booking, !t.workload.Finishes)
	}
}
