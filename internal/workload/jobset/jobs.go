package jobset

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

func (j *jobs) Sync() {
	j.Blocked = nil
	j.observe()
	if j.run.succeeds() {
		j.Dispensable = true
	}
	if !j.run.needs.Make(j.Replicas) || !j.mayStart() {
		return
	}
	lacks := false
	for _, one := range j.all {
		lacks = !one.needs.Make(j.Replicas) || !j.createPods(one) || lacks
	}
	if !lacks {
		j.Current.Refusal = nil
	}
}

// observe notes which pods have ended since the last step.
func (j *jobs) observe() {
	succeeded := sets.New(j.Current.Succeeded...)
	for _, one := range j.all {
		for index, p := range one.running {
			if p.State != workload.Gone {
				continue
			}
			if delete(one.running, index); succeeded.Has(p.Name) {
				one.succeeded[index] = true
			}
		}
		one.wasFull = one.wasFull || one.ready() >= min(j.spec.atOnce(), j.completions)
		// Pods that have an index and all run at once are likely to be the ranks of one program.
		if len(one.succeeded) > 0 && !one.wasFull && j.spec.indexed() && j.spec.atOnce() == j.spec.completions() && !j.Capped {
			j.Report(cause.Cause{Rule: cause.PodsTakeTurns, Effect: cause.Degrades, Detail: j.spec.Name, Fields: j.Paths("spec.containers[0].resources")})
		}
	}
}

// createPods reports whether the Job has all the pods that it may have now.
func (j *jobs) createPods(one *job) bool {
	for index := 0; index < j.completions && len(one.running) < j.spec.atOnce() && !j.complete(one); index++ {
		switch {
		case one.running[index] != nil || one.succeeded[index]:
		case index > 0 && j.exclusive != nil && one.leader != nil && one.leader.State == workload.Pending:
			return true
		case !j.Current.MayCreate():
			return false
		default:
			p := j.Current.Create(j.newPod(one, index))
			if p == nil {
				return false
			}
			if one.running[index] = p; index == 0 {
				one.leader = p
			}
		}
	}
	return true
}

func (one *job) ready() (count int) {
	for _, p := range one.running {
		if p.State == workload.Ready {
			count++
		}
	}
	return count
}

// started is what a JobSet calls ready.
func (j *jobs) started(one *job) bool {
	return j.complete(one) || one.ready()+len(one.succeeded) >= min(j.spec.atOnce(), j.completions)
}

// complete is true after the first success, of a Job that states no completions.
func (j *jobs) complete(one *job) bool {
	return len(one.succeeded) >= j.completions || j.spec.Template.Spec.Completions == nil && len(one.succeeded) > 0 && len(one.running) == 0
}

func (j *jobs) every(holds func(*job) bool) bool {
	return !slices.ContainsFunc(j.all, func(one *job) bool { return !holds(one) })
}

func (j *jobs) Done() bool { return j.every(j.complete) }
