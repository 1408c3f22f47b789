package ray

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/operator"
)

// cluster is one Ray cluster in play. Its pod sets belong to the RayCluster, RayJob or RayService that the release states.
type cluster struct {
	w *workload.Workload
	// That resource holds the spec at the path.
	name, path string
	spec       *clusterSpec
	needs      *operator.Objects
	// groups begins with the head.
	groups []*group
	// whenReady is the next step of its owner, which reports whether it is done. It is nil once it is.
	whenReady func() bool
}

// group is the controller of the head, or of one group of workers.
type group struct {
	*workload.Replicas
	cluster *cluster
	spec    groupSpec
	// stale holds the pods of an earlier template that had no node. They count, and KubeRay does not replace them.
	stale *workload.Revision
}

// newCluster adds the pod sets of a valid spec.
func newCluster(w *workload.Workload, name, path string, spec *clusterSpec) *cluster {
	c := &cluster{w: w, name: name, path: path, spec: spec}
	sets := spec.podSets(path)
	for i, stated := range spec.groups() {
		g := &group{Replicas: w.Add(sets[i], c.template(i, stated), nil), cluster: c, spec: stated}
		g.Controller, g.Stated = g, &workload.StatedPods{Template: &stated.Template, Count: stated.queuedPods()}
		if w.Kind != clusterKind.GroupKind() {
			g.Current.Owner = operator.Owner(w, clusterKind, name)
		}
		g.stale = g.NewRevision(g.Current.Template, g.Current.Owner, nil)
		g.Remark = c.autoscalerRemark(i == 0)
		c.groups = append(c.groups, g)
	}
	// The head of a cluster that waits in a queue is tried too, and needs its ServiceAccount.
	c.needs = operator.Needs(c.objects()...)
	c.needs.Make(c.groups[0].Replicas)
	return c
}

func podsOf(w *workload.Workload, cluster string) []*corev1.Pod {
	return operator.Pods(w, labels.Set{rayClusterLabel: cluster})
}

func (c *cluster) groupOf(pod *corev1.Pod) *group {
	if i := slices.IndexFunc(c.groups, func(g *group) bool { return g.spec.Name == pod.Labels[groupLabel] }); i >= 0 {
		return c.groups[i]
	}
	return nil
}

// adopt takes over the pods that the cluster has from an earlier spec.
func (c *cluster) adopt(before *clusterSpec) {
	existing := map[*group][]*corev1.Pod{}
	for _, pod := range podsOf(c.w, c.name) {
		if g := c.groupOf(pod); g != nil {
			existing[g] = append(existing[g], pod)
		} else {
			c.w.Report(cause.Cause{Rule: cause.OperatorLeavesPods, Effect: cause.Degrades, Detail: pod.Labels[groupLabel], Fields: []string{c.path + ".workerGroupSpecs"}})
		}
	}
	for _, g := range c.groups {
		g.adopt(existing[g], before)
	}
}

// retire puts the pods of a cluster among the old ones, for whoever ends them.
func (c *cluster) retire(name string) (retired []*workload.Pod) {
	old := map[*group]*workload.Revision{}
	for _, pod := range podsOf(c.w, name) {
		g := c.groupOf(pod)
		if g == nil {
			g = c.groups[0]
		}
		if old[g] == nil {
			old[g] = g.NewRevision(g.Current.Template, g.Current.Owner, nil)
			g.Old = append(g.Old, old[g])
		}
		retired = append(retired, old[g].Adopt(pod))
	}
	return retired
}

// stop deletes all the pods of a cluster.
func (c *cluster) stop(name string) {
	for _, p := range c.retire(name) {
		p.Delete()
	}
	for _, g := range c.groups {
		g.Old = nil
	}
}

// suspend is for a cluster that serves, which is as it should be without pods.
func (c *cluster) suspend(field string) {
	c.w.Suspend(nil)
	c.w.Warn(cause.OperatorSuspended, field)
}

func (c *cluster) ready() bool {
	return !slices.ContainsFunc(c.groups, func(g *group) bool { return !g.ready() })
}

// ended is true once the job that the cluster was made for has finished.
func (c *cluster) ended() bool {
	return slices.ContainsFunc(c.groups, func(g *group) bool { return len(g.Current.Succeeded) > 0 })
}

func (g *group) isHead() bool { return g == g.cluster.groups[0] }

func (g *group) ready() bool {
	return g.Current.Count(workload.Ready)+g.stale.Count(workload.Ready) >= g.Count
}

func (g *group) Sync() {
	c, head := g.cluster, g.cluster.groups[0]
	if g.isHead() {
		g.Blocked = nil
	}
	if c.ended() || !c.needs.Make(head.Replicas) || !g.isHead() && len(head.Current.Pods)+len(head.stale.Pods) == 0 {
		return
	}
	g.stale.Scale(min(len(g.stale.Pods), max(0, g.Count-len(g.Current.Pods))))
	g.Current.Scale(g.Count - len(g.stale.Pods))
	if g.isHead() && c.whenReady != nil && c.ready() && c.whenReady() {
		c.whenReady = nil
	}
}

func (g *group) Done() bool { return g.cluster.ended() || g.ready() && g.Blocked == nil }
