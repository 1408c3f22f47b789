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
	if t.group == nil || t.state != admitted {
		return false
	}
	wanted, _ := t.siblings()
	return len(slices.DeleteFunc(slices.Clone(k.all), func(other *ticket) bool { return other.run != t.run })) <= wanted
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

// issue gives a pod its own ticket or its group's, if it needs one.
func (k *tickets) issue(p *workload.Pod) {
	if _, seen := k.ofPod[p]; seen {
		return
	}
	k.ofPod[p] = nil
	name := k.queueOf(p)
	if name != "" || k.whole(p.Revision.Set) != nil {
		dropQueueGates(&p.Spec)
	}
	if name == "" {
		return
	}
	t := k.groupTicket(p)
	if t == nil {
		t = k.newTicket(p, name)
		k.all = append(k.all, t)
	}
	if t.pods, k.ofPod[p] = append(t.pods, p), t; t.state == admitted {
		k.startPod(t, p)
	}
}

// queueOf is "" for a pod that Kueue does not gate.
func (k *tickets) queueOf(p *workload.Pod) string {
	owner := runOf(p.Revision.Set).queued()
	switch {
	case owner != nil && p.Revision.Set.GroupOf != nil && !owner.w.Queued:
		return owner.w.Queue
	case owner != nil && !queue.GatesPodsOf(owner.w.Kind) && owner.w.Kind != workload.PodKind, p.Adopted && p.Labels[queue.Label] == "":
		return ""
	}
	return queue.NameOf(k.m.API, p)
}

func groupOf(p *workload.Pod) *workload.PodGroup {
	if of := p.Revision.Set.GroupOf; of != nil {
		return of(p.Pod)
	}
	return nil
}

// groupTicket is that of a pod's group, or else one that an earlier group has left behind.
func (k *tickets) groupTicket(p *workload.Pod) *ticket {
	group, r := groupOf(p), runOf(p.Revision.Set)
	if group == nil {
		return nil
	}
	i := slices.IndexFunc(k.all, func(t *ticket) bool { return t.run == r && t.group != nil && t.group.Name == group.Name })
	if i < 0 {
		i = slices.IndexFunc(k.all, func(t *ticket) bool { return t.run == r && t.group != nil && len(t.pods) == 0 })
	}
	if i < 0 {
		return nil
	}
	k.all[i].group = group
	return k.all[i]
}

func (k *tickets) newTicket(p *workload.Pod, name string) *ticket {
	t := &ticket{run: runOf(p.Revision.Set), group: groupOf(p), workload: queue.Single(p, name)}
	if t.group != nil {
		t.workload = queue.Group(t.run.queued().w, t.group.Counts)
	}
	if !p.Adopted {
		return t
	}
	switch booking := k.model().OfPod(p.Pod); {
	case booking != nil && booking.Admitted():
		k.adopt(t, booking)
	case p.Spec.NodeName != "":
		k.adopt(t, k.model().Assume(t.workload))
	default:
		k.keepWaiting(t, booking)
	}
	return t
}

// start lets a ticket's pods go to the scheduler.
func (k *tickets) start(t *ticket, booking *queue.Booking) {
	t.state, t.booking, t.adopted = admitted, booking, false
	for _, p := range t.pods {
		k.startPod(t, p)
	}
}

func (k *tickets) startPod(t *ticket, p *workload.Pod) {
	if t.booking != nil && p.State == workload.Pending {
		k.model().Start(t.booking, t.workload.IndexOf(p.Revision.Set), &p.ObjectMeta, &p.Spec)
	}
}
