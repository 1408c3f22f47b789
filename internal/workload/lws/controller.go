package lws

import (
	"maps"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// controller plays the operator together with the StatefulSets that it makes: one for all leaders, and one for each group's workers.
type controller struct {
	w *workload.Workload
	*leaderWorkerSet
	// leaders and workers have one pod set between them if they have one template.
	leaders, workers role
	needs            *operator.Objects
	byIndex          map[int]*group
	rollout          rollout
	domains          *domains
	// lacking holds the revisions of which the last step left a pod unmade.
	lacking map[*workload.Revision]bool
}

// role is the leaders or the workers.
type role struct {
	*workload.Replicas
	// old is nil unless there are groups of an earlier template.
	old *workload.Revision
}

func (r role) revision(updated bool) *workload.Revision {
	if updated {
		return r.Current
	}
	return r.old
}

// group is a leader, and the workers that live and die with it.
type group struct {
	index, size int
	updated     bool
	leader      *workload.Pod
	// workers holds them by their index, which begins at 1.
	workers map[int]*workload.Pod
	needs   *operator.Objects
	// deletesClaims says that its workers have claims from before the release, which go with their StatefulSet.
	deletesClaims bool
}

func (g *group) ready() bool {
	if g == nil || g.leader.State != workload.Ready || len(g.workers) < g.size-1 {
		return false
	}
	return !g.hasWorker(workload.Pending) && !g.hasWorker(workload.Unready)
}

func (g *group) hasWorker(state workload.State) bool {
	for _, p := range g.workers {
		if p.State == state {
			return true
		}
	}
	return false
}

// passive is the controller of the workers' pod set, where that of the leaders takes all the steps.
type passive struct{ *controller }

func (passive) Sync() {}

func newController(w *workload.Workload, s *leaderWorkerSet) *controller {
	c := &controller{w: w, leaderWorkerSet: s, byIndex: map[int]*group{}, domains: newDomains(w, s.Annotations[exclusiveGroups])}
	sets := s.PodSets()
	c.leaders = c.newRole(sets[0], s.leader(), 0, c)
	if c.workers = c.leaders; len(sets) > 1 {
		c.workers = c.newRole(sets[1], &s.Spec.Group.Worker, 1, passive{c})
	}
	objects := []operator.Object{c.statefulSet(s.Name, s.groups(), c.leaders, s.leader())}
	if !s.servicePerGroup() {
		objects = append(objects, operator.HeadlessService(s.Name))
	}
	c.needs = operator.Needs(objects...)
	return c
}

// replicas comes from the pod sets, since an autoscaler changes their counts.
func (c *controller) replicas() int {
	groups := c.leaders.Count
	if c.Spec.Group.Leader == nil {
		groups /= c.size()
	}
	return min(groups, workload.MaxPods+1)
}

func (c *controller) Sync() {
	c.lacking, c.leaders.Blocked, c.workers.Blocked = map[*workload.Revision]bool{}, nil, nil
	for _, g := range c.inOrder() {
		maps.DeleteFunc(g.workers, func(_ int, p *workload.Pod) bool { return p.State == workload.Gone })
		if g.leader.State == workload.Gone || c.domains.triesAnother(g) {
			c.remove(g)
		}
	}
	if c.rollout.advance(c.replicas(), c.Spec.Strategy.Rolling, c.byIndex) {
		c.w.Requeue()
	}
	// A StatefulSet that cannot create a pod neither removes nor replaces any.
	if c.needs.Make(c.leaders.Replicas) && c.createLeaders() {
		c.removeSurplus()
		if c.replaceLeaders(); c.w.Order.Reverse && len(c.byIndex) < c.rollout.groups {
			c.yieldToLeaders()
			return
		}
	}
	for _, g := range c.inOrder() {
		c.createWorkers(g)
	}
	for _, revision := range slices.Concat(c.leaders.Revisions(), c.workers.Revisions()) {
		if !c.lacking[revision] {
			revision.Refusal = nil
		}
	}
}

// yieldToLeaders takes the waiting workers out of line, to be made again after the next leader. The scheduler may come to either first.
func (c *controller) yieldToLeaders() {
	for _, g := range c.inOrder() {
		for _, p := range g.workers {
			if p.State == workload.Pending && !p.Adopted {
				p.Delete()
			}
		}
	}
}

// inOrder says whose workers get the quota first. Old groups have the lowest indexes.
func (c *controller) inOrder() []*group {
	groups := slices.SortedFunc(maps.Values(c.byIndex), func(a, b *group) int { return a.index - b.index })
	if c.w.Order.Sequential {
		slices.Reverse(groups)
	}
	return groups
}

func (c *controller) Done() bool {
	for index := range c.replicas() {
		if g := c.byIndex[index]; !g.ready() || !g.updated && index >= c.Spec.Strategy.Rolling.Partition {
			return false
		}
	}
	return c.leaders.Blocked == nil
}

func (c *controller) createLeaders() bool {
	for index := range c.rollout.groups {
		if c.byIndex[index] != nil {
			continue
		}
		g := &group{index: index, size: c.size(), updated: index >= c.rollout.partition || !c.rollout.remakesOld, workers: map[int]*workload.Pod{}}
		if g.leader = c.create(c.leaders, g, 0); g.leader == nil {
			return false
		}
		c.byIndex[index] = g
	}
	return true
}

func (c *controller) createWorkers(g *group) {
	waits := c.Spec.Startup == "LeaderReady" && g.leader.State != workload.Ready || c.domains != nil && g.leader.State == workload.Pending
	if waits && len(g.workers) == 0 || !g.updated && !c.rollout.remakesOld {
		return
	}
	if g.needs == nil {
		g.needs = operator.Needs(c.objectsOf(g)...)
	}
	if !g.needs.Make(c.workers.Replicas) {
		return
	}
	for index := 1; index < g.size; index++ {
		if g.workers[index] != nil {
			continue
		}
		p := c.create(c.workers, g, index)
		if p == nil {
			return
		}
		g.workers[index] = p
	}
}

func (c *controller) removeSurplus() {
	for _, g := range c.inOrder() {
		if g.index >= c.rollout.groups {
			c.discardClaims(g, cause.ScaledDown)
			c.remove(g)
		}
	}
}

// replaceLeaders is the rolling update of the leaders' StatefulSet, from the highest index down to its partition.
func (c *controller) replaceLeaders() {
	budget, several := 1, c.w.Enabled("MaxUnavailableStatefulSet")
	if several {
		surge, unavailable := c.Spec.Strategy.Rolling.limits(c.replicas())
		budget = max(1, surge+unavailable)
		for _, g := range c.byIndex {
			if g.leader.State != workload.Ready {
				budget--
			}
		}
	}
	for index := c.rollout.groups - 1; index >= c.rollout.partition; index-- {
		g := c.byIndex[index]
		serves := g.leader.State == workload.Ready
		if !g.updated && (budget > 0 || !serves) {
			c.discardClaims(g, cause.GroupReplaced)
			if c.remove(g); serves {
				budget--
			}
		}
		if !several && (!g.updated || !serves) {
			return
		}
	}
}

// remove deletes a leader, and with it all that it owns.
func (c *controller) remove(g *group) {
	for _, index := range slices.Sorted(maps.Keys(g.workers)) {
		g.workers[index].Delete()
	}
	if g.leader.State != workload.Gone {
		g.leader.Delete()
	}
	if c.w.Delete(statefulSetKind.GroupKind(), c.podName(g.index, 0)); c.servicePerGroup() {
		c.w.Delete(workload.ServiceKind, c.podName(g.index, 0))
	}
	delete(c.byIndex, g.index)
}
