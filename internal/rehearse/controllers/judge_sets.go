package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// waitsForAnotherSet is true of a set with nothing in its own way, in a workload of which another set is stuck.
func (j judge) waitsForAnotherSet() bool {
	return !j.Capped && slices.ContainsFunc(j.Sets, func(set *workload.Replicas) bool {
		return set != j.Replicas && !set.Controller.Done() && isStuck(set)
	})
}

func isStuck(set *workload.Replicas) bool {
	return set.Blocked != nil || set.Capped || slices.ContainsFunc(set.Revisions(), func(revision *workload.Revision) bool {
		return (revision == set.Current || set.AwaitsOld) && (revision.Refusal != nil || revision.Count(workload.Pending) > 0)
	})
}

// tryWaiting sends one pod of a set that has got none for waiting, so that one run shows what would be in its way next.
// Whether room is left by then cannot be told.
func (j judge) tryWaiting() []cause.Cause {
	if j.Count == 0 || len(j.Current.Pods)+len(j.Current.Succeeded) > 0 {
		return nil
	}
	if p := j.Current.Create(j.Current.NewPod()); p != nil {
		defer p.Delete()
		return j.doubted(Outcome{Causes: j.m.pods.noNodeHolds(p)}).Causes
	}
	defer func() { j.Current.Refusal = nil }()
	causes := slices.DeleteFunc(j.refused(j.Current).Causes, func(c cause.Cause) bool {
		_, unplaced := c.Rule.(cause.Unschedulable)
		return unplaced || c.Code() == "quota/exceeded" || c.Code() == "quota/rollout-blocked"
	})
	return j.doubted(Outcome{Causes: causes}).Causes
}

// qualified adds to the causes of a set what its model has to say of them.
func (j judge) qualified(outcome Outcome) Outcome {
	for _, causes := range [][]cause.Cause{outcome.Causes, outcome.Raced} {
		for i, c := range causes {
			if remark := j.Remark; remark != nil && (c.InStage("schedule") || remark.OnQuota && c.InStage("quota")) {
				if c = c.With(remark.Note); remark.Field != "" {
					c.Fields = append(slices.Clip(c.Fields), remark.Field)
				}
			}
			if j.Dispensable {
				c = c.Doubted(cause.Doubt{Note: cause.Note{Topic: cause.SucceedsWithoutSet}})
			}
			causes[i] = c
		}
	}
	return outcome
}

// countFields are those that say how many pods a set has.
func countFields(set *workload.Replicas) []string {
	return slices.Compact(slices.DeleteFunc([]string{set.CountPath, set.GroupPath}, func(path string) bool { return path == "" }))
}

// freedBySiblings is how much less of a quota's resource the workload's other sets hold once they have replaced their old pods.
func (j judge) freedBySiblings(quota string, name corev1.ResourceName) (freed resource.Quantity) {
	for _, set := range j.Sets {
		old := set.OldPods()
		if set == j.Replicas || len(old) == 0 {
			continue
		}
		for _, p := range old {
			freed.Add(j.m.API.PodUsage(p.Pod, quota)[name])
		}
		next := set.Current.NewPod()
		if legacyscheme.Scheme.Default(next); len(set.Current.Pods) > 0 {
			next = set.Current.Pods[0].Pod
		}
		freed.Sub(times(j.m.API.PodUsage(next, quota)[name], set.Count-len(set.Current.Pods)))
	}
	return freed
}

// PickedDomains reports whether the scheduler's choice of a domain may have decided how some workload fared.
func (m *Manager) PickedDomains() bool {
	return slices.ContainsFunc(m.runs, func(r *run) bool { return r.w.PicksDomains })
}
