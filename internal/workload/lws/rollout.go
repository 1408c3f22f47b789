package lws

import (
	"k8s.io/apimachinery/pkg/util/intstr"
)

// rollout is what the operator sets on the StatefulSet of the leaders. It steers an update by these two numbers alone.
type rollout struct {
	// groups is how many leaders there are to be, and partition the lowest index that gets the applied template.
	groups, partition int
	// replicas is the count that they were last worked out for.
	replicas int
	// exists is false until the StatefulSet is made. starts says that the template has changed since.
	exists, starts bool
	// remakesOld says that a missing pod below the partition comes from an earlier template, which is known.
	remakesOld bool
}

// limits are in groups. The amounts must be valid.
func (r rollingUpdate) limits(replicas int) (surge, unavailable int) {
	surge, _ = intstr.GetScaledValueFromIntOrPercent(&r.MaxSurge, replicas, true)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(r.MaxUnavailable, replicas, false)
	return min(surge, replicas), unavailable
}

// advance takes the operator's next step, and reports whether that changed anything.
func (r *rollout) advance(replicas int, update rollingUpdate, groups map[int]*group) bool {
	before := *r
	surge, unavailable := update.limits(replicas)
	// The surge shrinks towards the end, to what the remaining groups need of it.
	withSurge := func(remaining int) int {
		if remaining > surge {
			return replicas + surge
		}
		return replicas + max(0, remaining-unavailable)
	}
	switch {
	case !r.exists:
		r.groups, r.partition = replicas, 0
	case r.starts && r.groups >= replicas:
		r.groups, r.partition = withSurge(replicas), replicas
	case r.starts:
		r.groups, r.partition = replicas, r.groups
	case r.groups < replicas:
		r.groups = replicas
	case r.partition == 0 && r.groups == replicas:
	case r.replicas != replicas:
		r.groups, r.partition = withSurge(remaining(groups, replicas)), min(r.partition, replicas+surge)
	default:
		r.partition = min(r.partition, r.lowestToReplace(groups, unavailable+r.groups-replicas))
		r.groups = withSurge(remaining(groups, replicas))
	}
	r.partition, r.replicas, r.exists, r.starts = max(r.partition, update.Partition), replicas, true, false
	return *r != before
}

func finished(g *group) bool { return g.ready() && g.updated }

// remaining counts the wanted groups that are not yet ready with the applied template.
func remaining(groups map[int]*group, replicas int) (count int) {
	for index := range replicas {
		if !finished(groups[index]) {
			count++
		}
	}
	return count
}

// lowestToReplace lies one step below the finished groups at the top. Groups further down that are not ready use up that step.
func (r *rollout) lowestToReplace(groups map[int]*group, step int) int {
	top := r.groups
	for top > 0 && finished(groups[top-1]) {
		top--
	}
	floor := max(0, top-step)
	lowest := floor
	for index := range floor {
		if !groups[index].ready() {
			lowest++
		}
	}
	// Nothing is lost by replacing a group that does not serve.
	for index := min(lowest, r.groups-1); index >= floor && (!groups[index].ready() || groups[index].updated); index-- {
		lowest = index
	}
	return lowest
}
