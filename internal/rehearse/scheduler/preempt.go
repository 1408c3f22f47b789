package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-sh/berth/internal/snapshot"
)

// preempt looks for a node on which evicting pods of lower priority makes room. Like the real
// scheduler it prefers the least important victims, and is not stopped by disruption budgets.
func (c *cycle) preempt(crowded []int) (node int, victims []*corev1.Pod) {
	if !c.mayPreempt() {
		return 0, nil
	}
	found := 0
	for _, i := range crowded {
		these := c.victimsOn(c.nodes.all[i])
		if len(these) == 0 {
			continue
		}
		if victims == nil || cmp.Or(cmp.Compare(helpers.PodPriority(these[0]), helpers.PodPriority(victims[0])), len(these)-len(victims)) < 0 {
			node, victims = i, these
		}
		if found++; found == feasibleNodesToFind {
			break
		}
	}
	return node, victims
}

// mayPreempt spares the common pod, which outranks no class, a look at every pod of the cluster.
func (c *cycle) mayPreempt() bool {
	if policy := c.Pod.Spec.PreemptionPolicy; policy != nil && *policy == corev1.PreemptNever {
		return false
	}
	priority := helpers.PodPriority(c.Pod)
	return priority > 0 || slices.ContainsFunc(c.api.List(snapshot.PriorityClass, ""), func(class *unstructured.Unstructured) bool {
		value, _, _ := unstructured.NestedInt64(class.Object, "value")
		return value < int64(priority)
	})
}

// victimsOn evicts every lesser pod from a copy of the node, then spares as many as it can.
// It returns the rest, most important first.
func (c *cycle) victimsOn(node fwk.NodeInfo) []*corev1.Pod {
	lesser := slices.DeleteFunc(slices.Clone(node.GetPods()), func(other fwk.PodInfo) bool {
		return helpers.PodPriority(other.GetPod()) >= helpers.PodPriority(c.Pod)
	})
	if len(lesser) == 0 {
		return nil
	}
	slices.SortStableFunc(lesser, func(a, b fwk.PodInfo) int {
		return cmp.Compare(helpers.PodPriority(b.GetPod()), helpers.PodPriority(a.GetPod()))
	})
	t := c.evicting(node, lesser)
	if !t.fits() {
		return nil
	}
	var victims []*corev1.Pod
	for _, other := range lesser {
		if t.restore(other); !t.fits() {
			t.evict(other)
			victims = append(victims, other.GetPod())
		}
	}
	return victims
}

// trial is a private copy of one node and of the plugins' state.
type trial struct {
	cycle *cycle
	state fwk.CycleState
	node  fwk.NodeInfo
}

func (c *cycle) evicting(node fwk.NodeInfo, pods []fwk.PodInfo) trial {
	t := trial{c, c.state.Clone(), node.Snapshot()}
	for _, other := range pods {
		t.evict(other)
	}
	return t
}

func (t trial) fits() bool { return t.cycle.filter(t.state, t.node).IsSuccess() }

func (t trial) evict(other fwk.PodInfo) {
	if t.node.RemovePod(klog.Background(), other.GetPod()) == nil {
		t.cycle.framework.RunPreFilterExtensionRemovePod(t.cycle.ctx, t.state, t.cycle.Pod, other, t.node)
	}
}

func (t trial) restore(other fwk.PodInfo) {
	t.node.AddPodInfo(other)
	t.cycle.framework.RunPreFilterExtensionAddPod(t.cycle.ctx, t.state, t.cycle.Pod, other, t.node)
}
