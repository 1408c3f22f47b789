package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/workload"
)

// ticketState is how far Kueue has got with a ticket.
type ticketState int

const (
	waiting ticketState = iota
	admitted
	neverAdmitted
	// undecidable tickets are beyond the model.
	undecidable
)

// ticket is what Kueue admits as one: a whole object, a group of its pods, or one pod.
type ticket struct {
	run      *run
	workload *queue.Workload
	whole    bool
	// group and pods are unset for a whole object.
	group *workload.PodGroup
	pods  []*workload.Pod

	state   ticketState
	triedAt int
	// booking is nil unless it holds quota. adopted says that it did so before the release.
	booking *queue.Booking
	adopted bool
	// waitedFor is why it was not admitted at once, and late says that it was admitted only once others had ended.
	waitedFor *cause.Cause
	late      bool
	gap       *cause.Gap
	// replaced are its victims in its own namespace whose controllers make gated pods in their place.
	replaced []*corev1.Pod
}

// refuse still has one pod of each of an object's sets tried, for what else is in its way.
func (t *ticket) refuse(c cause.Cause) {
	t.state = neverAdmitted
	if t.run.w.Report(c); t.whole {
		t.run.w.Suspend(&cause.Gap{})
	}
}

// stop deletes the pods of a ticket that has lost its quota, and puts it back in line.
func (t *ticket) stop() {
	t.state, t.booking, t.workload.Place = waiting, nil, nil
	pods := t.pods
	if t.whole {
		pods = podsOf(t.run)
	}
	for _, p := range pods {
		if p.State != workload.Gone {
			p.Delete()
		}
	}
}

func podsOf(r *run) (pods []*workload.Pod) {
	for _, set := range setsOf(r.family()) {
		pods = append(pods, set.Pods()...)
	}
	return pods
}

// ended is true once a ticket needs its quota no more.
func (t *ticket) ended() bool {
	if t.whole {
		return t.state == admitted && t.finished()
	}
	t.pods = slices.DeleteFunc(t.pods, func(p *workload.Pod) bool { return p.State == workload.Gone })
	return len(t.pods) == 0
}

func (t *ticket) finished() bool {
	return t.workload.Finishes && !slices.ContainsFunc(setsOf(t.run.family()), func(set *workload.Replicas) bool { return !set.Controller.Done() })
}

// siblings is how many tickets like it the run wants admitted together, and the path of that number.
func (t *ticket) siblings() (wanted int, countPath string) {
	if t.group == nil {
		set := t.pods[0].Revision.Set
		if set.Finishes {
			return 1, ""
		}
		return set.Count, set.CountPath
	}
	for _, set := range t.run.w.Sets {
		if each := t.group.Counts[set]; each > 0 {
			return set.Count / each, set.CountPath
		}
	}
	return 0, ""
}

// isOld is true of a ticket whose pods are of an earlier template.
func (t *ticket) isOld() bool {
	return slices.ContainsFunc(t.pods, func(p *workload.Pod) bool { return p.Revision != p.Revision.Set.Current })
}
