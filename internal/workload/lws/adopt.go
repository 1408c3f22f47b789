package lws

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// adopt takes over the groups that exist, and the state of an earlier rollout.
func (c *controller) adopt(before *leaderWorkerSet) {
	if before == nil {
		return
	}
	sets := map[string]*appsv1.StatefulSet{}
	for _, object := range workload.Matching(labels.SelectorFromValidatedSet(labels.Set{nameLabel: c.Name}), c.w.List(statefulSetKind.GroupKind())) {
		sets[object.GetName()] = workload.As[appsv1.StatefulSet](c.w, object)
	}
	pods, leaders := operator.Pods(c.w, labels.Set{nameLabel: c.Name}), sets[c.Name]
	if len(pods) == 0 && leaders == nil {
		return
	}
	changed := !equality.Semantic.DeepEqual([]any{before.Spec.Group, before.Spec.Network}, []any{c.Spec.Group, c.Spec.Network})
	updated := func(pod *corev1.Pod) bool {
		return !changed && (leaders == nil || pod.Labels[revisionLabel] == leaders.Labels[revisionLabel])
	}
	c.rollout = rollout{exists: true, starts: changed, groups: before.groups()}
	if leaders != nil {
		c.rollout.groups = int(ptr.Deref(leaders.Spec.Replicas, 1))
		c.rollout.partition = int(ptr.Deref(cmp.Or(leaders.Spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0))
	}
	c.rollout.groups, c.rollout.replicas = min(c.rollout.groups, workload.MaxPods), before.groups()
	if changed || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !updated(pod) }) {
		c.addOldRevisions(before)
	}
	c.adoptGroups(pods, updated)
	for _, g := range c.byIndex {
		// A group's own StatefulSet stays as it was made. A snapshot that was written by hand may have none at all.
		if workers := sets[c.podName(g.index, 0)]; workers != nil {
			g.size, g.deletesClaims = 1+int(ptr.Deref(workers.Spec.Replicas, 1)), deletesWithSet(workers.Spec.PersistentVolumeClaimRetentionPolicy)
		} else if leaders == nil {
			g.size, g.deletesClaims = 1+len(g.workers), deletesWithSet(&before.Spec.Group.Retention)
		}
	}
}

func (c *controller) addOldRevisions(before *leaderWorkerSet) {
	c.rollout.remakesOld = before.known()
	add := func(r *role, template *corev1.PodTemplateSpec, worker int) {
		r.old = r.NewRevision(c.template(template, worker), r.Current.Owner, labels.Set{revisionLabel: "old"})
		r.old.PodsDiffer, r.Old, r.AwaitsOld = true, append(r.Old, r.old), true
	}
	add(&c.leaders, before.leader(), 0)
	add(&c.workers, &before.Spec.Group.Worker, 1)
}

// adoptGroups deletes the workers that have lost their leader, as the garbage collector is about to.
func (c *controller) adoptGroups(pods []*corev1.Pod, updated func(*corev1.Pod) bool) {
	for _, pod := range pods {
		if index, worker := indexesOf(pod); worker == 0 {
			g := &group{index: index, size: c.size(), updated: updated(pod), workers: map[int]*workload.Pod{}}
			g.leader, c.byIndex[index] = c.leaders.revision(g.updated).Adopt(pod), g
			if !g.updated && index < min(c.groups(), c.Spec.Strategy.Rolling.Partition) {
				c.w.Warn(cause.GroupsNotUpdated, rollingPath+".partition")
			}
		}
	}
	for _, pod := range pods {
		switch index, worker := indexesOf(pod); {
		case worker == 0:
		case c.byIndex[index] == nil:
			c.w.Delete(workload.PodKind, pod.Name)
		default:
			g := c.byIndex[index]
			g.workers[worker] = c.workers.revision(g.updated).Adopt(pod)
		}
	}
}

func indexesOf(pod *corev1.Pod) (group, worker int) {
	group, _ = strconv.Atoi(pod.Labels[groupIndexLabel])
	worker, _ = strconv.Atoi(pod.Labels[workerIndexLabel])
	return group, worker
}
