package controllers

import (
	"slices"

	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/workload"
)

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

// groupOf is nil for the pods of a workload that has no queue itself: Kueue admits each alone.
func groupOf(p *workload.Pod) *workload.PodGroup {
	if of := p.Revision.Set.GroupOf; of != nil && runOf(p.Revision.Set).queued() != nil {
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
