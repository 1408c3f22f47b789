package controllers

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// kueue takes the release's tickets to Kueue's model, and carries out its decisions.
type kueue struct {
	*tickets
	// roomMade counts the times that Kueue's answer to a waiting ticket may have changed, besides quota given back.
	roomMade int
	loans    loans
	// preempted are the victims of all a workload's tickets.
	preempted map[*run]preempted
}

type preempted struct {
	victims []*queue.Booking
	// outranked says that some are no borrowers.
	outranked bool
}

// admit offers the waiting tickets of some pod sets to Kueue, and reports whether it decided on any.
func (k *kueue) admit(sets []*workload.Replicas, at queue.Horizon) (decided bool) {
	offered := k.waiting(sets)
	if len(offered) > 0 {
		k.model().FollowOutside(k.m.Scheduler.PodsOf)
	}
	for _, t := range offered {
		version := k.model().Version + k.roomMade + 1
		if t.state != waiting || at == queue.Now && t.triedAt == version || k.m.Err() != nil {
			continue
		}
		t.triedAt = version
		decision := k.model().Admit(t.workload, at)
		if decision.Cause != nil && decision.Cause.Transient {
			continue
		}
		k.follow(t, decision, at)
		k.m.moves++
		decided = true
	}
	return decided
}

// noteWaits is for when nothing moves. A ticket that is admitted before that has had no wait worth a word.
func (k *kueue) noteWaits(sets []*workload.Replicas) {
	told := map[*run]*cause.Cause{}
	for _, t := range k.waiting(sets) {
		if told[t.run] == nil {
			told[t.run] = cmp.Or(t.waitedFor, new(k.model().Wait(t.workload)))
		}
		t.waitedFor = told[t.run]
	}
}

func (k *kueue) follow(t *ticket, decision queue.Decision, at queue.Horizon) {
	w := t.run.w
	if gap := decision.Gap; gap != nil {
		gap.Part, gap.Object, gap.Related = cause.Pods, w.Ref, cmp.Or(gap.Related, cause.Ref{Name: t.workload.Queue()})
		t.gap = gap
	}
	switch {
	case decision.Cause != nil:
		t.refuse(*decision.Cause)
	case decision.Booking == nil:
		t.state = undecidable
		if t.whole {
			w.Suspend(t.gap)
		}
	default:
		if t.late = at == queue.Later; t.waitedFor != nil {
			w.Report(*t.waitedFor)
		} else if w.IfAdmittedAtOnce != nil {
			w.AddGap(*w.IfAdmittedAtOnce)
		}
		if t.gap != nil {
			w.AddGap(*t.gap)
		}
		if t.group != nil && k.surges(t) {
			w.AddGap(w.Gap(cause.Rollout, cause.SurgeLosesQuota, ""))
		}
		k.preempt(t, decision)
		k.start(t, decision.Booking)
		k.startSets(t, decision.Counts)
		k.noteAdmission(t, decision)
	}
}

// startSets gives the templates of an object that is admitted whole their flavors, and a Job the parallelism that it was granted.
func (k *kueue) startSets(t *ticket, counts []int) {
	if !t.whole {
		return
	}
	for _, set := range t.run.w.Sets {
		i, template := t.workload.IndexOf(set), set.Current.Template
		if k.model().Start(t.booking, i, &template.ObjectMeta, &template.Spec); counts[i] < t.workload.PodSets[i].Count {
			set.Count = min(set.Count, counts[i])
			set.Report(cause.Cause{Rule: cause.QueueAdmitsPart, Effect: cause.Informs, Detail: strconv.Itoa(counts[i]), Fields: []string{set.CountPath}})
		}
	}
}

// preempt stops the victims' pods. The release's own get in line again.
func (k *kueue) preempt(t *ticket, decision queue.Decision) {
	if len(decision.Victims) == 0 {
		return
	}
	all, w := k.preempted[t.run], t.run.w
	all = preempted{append(all.victims, decision.Victims...), all.outranked || !decision.Reclaims}
	k.preempted[t.run] = all
	w.Causes = slices.DeleteFunc(w.Causes, func(c cause.Cause) bool { return c.Code() == cause.QueuePreempts.Code() })
	w.Report(k.model().Preemption(t.workload, all.victims, !all.outranked))
	for _, victim := range decision.Victims {
		if i := slices.IndexFunc(k.all, func(own *ticket) bool { return own.booking == victim }); i >= 0 {
			k.all[i].stop()
			continue
		}
		for _, pod := range k.m.Scheduler.PodsOf(victim.Namespace) {
			if victim.Runs(pod) {
				k.evict(t, pod)
			}
		}
	}
	k.m.retryEpoch++
}

// evict frees a pod's node, and its ResourceQuota unless a gated pod takes its place there.
func (k *kueue) evict(t *ticket, pod *corev1.Pod) {
	k.m.Scheduler.Vacate(pod)
	if pod.Namespace == t.run.w.Namespace && pod.Labels[queue.Label] != "" && cause.ControllerOf(pod).Kind.Group == appsv1.GroupName {
		t.replaced = append(t.replaced, pod)
	} else {
		k.m.API.Delete(snapshot.Pod, pod.Namespace, pod.Name)
	}
}

// giveUp ends the wait of the objects that are admitted whole, and that the release's own workloads keep out for good.
// Gated pods stay in line, and are judged like others that have no node.
func (k *kueue) giveUp(sets []*workload.Replicas) {
	for _, t := range k.waiting(sets) {
		if t.whole && k.m.Err() == nil {
			t.refuse(k.model().Crowded(t.workload, queue.Siblings{}))
			k.model().Release(t.workload.Place)
		}
	}
}

// reread is for when the release has written objects, which may be queues or may have ended workloads.
func (k *kueue) reread() {
	if k.roomMade++; k.built != nil {
		k.built.Reread()
		k.built.Collect(k.m.API.Namespace())
	}
}
