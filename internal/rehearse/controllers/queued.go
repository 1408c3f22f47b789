package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/queue"
	"github.com/berth-sh/berth/internal/workload"
)

// keptOut says why Kueue has not admitted a pod, once for all of a workload's sets. What no wait can end is reported already.
func (j judge) keptOut(p *workload.Pod) []cause.Cause {
	k := j.m.kueue
	t := k.ofPod[p]
	first := slices.IndexFunc(j.Sets, func(set *workload.Replicas) bool { return slices.ContainsFunc(set.Pods(), k.gates) })
	if t.state == neverAdmitted || j.Sets[first] != j.Replicas {
		return j.m.pods.noNodeHolds(p)
	}
	var siblings queue.Siblings
	siblings.Wanted, siblings.CountPath = t.siblings()
	for _, other := range k.all {
		switch {
		case other.run != t.run || other.booking == nil || other.workload.Finishes:
		case other.isOld():
			siblings.Old = append(siblings.Old, other.booking)
		default:
			siblings.Current = append(siblings.Current, other.booking)
		}
	}
	c := k.model().Crowded(t.workload, siblings)
	if c.Object = j.Ref; c.Rule == cause.QueueHeldByOldPods && j.StrategyPath != "" {
		c.Fields = append([]string{j.StrategyPath}, c.Fields...)
	}
	// That some of its pods waited first no longer matters.
	j.Causes = slices.DeleteFunc(j.Causes, func(other cause.Cause) bool { return other.Rule == cause.QueueWaits })
	return []cause.Cause{c}
}

// isNeverAdmitted is true of a set whose queue has given it an error.
func (j judge) isNeverAdmitted() bool {
	t := j.m.kueue.whole(j.Replicas)
	return t != nil && t.state == neverAdmitted
}

// afterTheWait casts doubt on a ResourceQuota's refusal, if what is lacking is held by workloads that Kueue has end first.
func (j judge) afterTheWait(c cause.Cause) cause.Cause {
	t := j.m.kueue.whole(j.Replicas)
	if t == nil {
		return c
	}
	if j.roomWithout(c, t.replaced) {
		return c.Doubted(cause.Doubt{Gap: j.Gap(cause.Pods, cause.VictimsRaceForQuota, "")})
	}
	own := j.m.lastingPods()
	awaited := slices.DeleteFunc(j.m.Scheduler.PodsOf(j.Namespace), func(pod *corev1.Pod) bool {
		return own.Has(pod.UID) || pod.Labels[queue.Label] == "" && j.m.kueue.model().OfPod(pod) == nil
	})
	if t.late && j.roomWithout(c, awaited) {
		return c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.QuotaFreedByQueue}})
	}
	return c
}

// roomWithout is true if a ResourceQuota would let the set run without some pods. A Job's pods can take turns.
func (j judge) roomWithout(c cause.Cause, pods []*corev1.Pod) bool {
	return len(pods) > 0 && !slices.ContainsFunc(c.Shortfalls, func(short cause.Shortfall) bool {
		free := short.Free.DeepCopy()
		for _, pod := range pods {
			free.Add(j.m.API.PodUsage(pod, c.Related.Name)[short.Resource])
		}
		if j.Finishes && short.Count > 0 {
			short.Needed = short.Each
		}
		return short.Needed.Cmp(free) > 0
	})
}
