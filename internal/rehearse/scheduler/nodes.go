package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/snapshot"
)

// nodes is a copy-on-write view of a snapshot's nodes. It clones only those that it changes,
// and shows the plugins only the nodes that can matter to the pod at hand.
type nodes struct {
	snapshot *snapshot.Snapshot
	// all is ordered by name. The other fields hold indexes into it.
	all     []fwk.NodeInfo
	touched sets.Set[int]
	// homes caches, by namespace, the nodes that hold its pods.
	homes map[string]sets.Set[int]
	// repellers caches, by a pod's namespace and labels, the snapshot's nodes with pods that shun it.
	repellers map[string][]int
	// shunning are the nodes on which a pod with required anti-affinity was placed.
	shunning sets.Set[int]
}

func newNodes(snap *snapshot.Snapshot) *nodes {
	n := &nodes{
		snapshot: snap, all: make([]fwk.NodeInfo, len(snap.Nodes())),
		touched: sets.New[int](), shunning: sets.New[int](),
		homes: map[string]sets.Set[int]{}, repellers: map[string][]int{},
	}
	for i, node := range snap.Nodes() {
		n.all[i] = node
	}
	return n
}

func (n *nodes) index(name string) (int, bool) {
	return slices.BinarySearchFunc(n.all, name, func(node fwk.NodeInfo, name string) int {
		return strings.Compare(node.Node().Name, name)
	})
}

func (n *nodes) writable(i int) fwk.NodeInfo {
	if !n.touched.Has(i) {
		n.touched.Insert(i)
		n.all[i] = n.all[i].Snapshot()
	}
	return n.all[i]
}

func (n *nodes) add(pod *corev1.Pod, i int) {
	// The API server has validated the pod's affinity terms.
	info, _ := framework.NewPodInfo(pod)
	n.writable(i).AddPodInfo(info)
	n.homesOf(pod.Namespace).Insert(i)
	if len(info.RequiredAntiAffinityTerms) > 0 {
		n.shunning.Insert(i)
	}
}

// remove returns the pod as its node held it, or nil if none did.
func (n *nodes) remove(pod *corev1.Pod) *corev1.Pod {
	i, found := n.index(pod.Spec.NodeName)
	if !found {
		return nil
	}
	for _, held := range n.all[i].GetPods() {
		if held.GetPod().UID == pod.UID && held.GetPod().Namespace == pod.Namespace && n.writable(i).RemovePod(klog.Background(), held.GetPod()) == nil {
			return held.GetPod()
		}
	}
	return nil
}

// homesOf may name nodes that the namespace's pods have left, but misses none.
func (n *nodes) homesOf(namespace string) sets.Set[int] {
	if homes, ok := n.homes[namespace]; ok {
		return homes
	}
	homes := sets.New[int]()
	n.homes[namespace] = homes
	if !n.snapshot.Knows(snapshot.Pod, namespace) {
		for i, node := range n.all {
			if slices.ContainsFunc(node.GetPods(), func(p fwk.PodInfo) bool { return p.GetPod().Namespace == namespace }) {
				homes.Insert(i)
			}
		}
		return homes
	}
	for _, pod := range n.snapshot.List(snapshot.Pod, namespace) {
		spec, _ := pod.Object["spec"].(map[string]any)
		name, _ := spec["nodeName"].(string)
		if i, found := n.index(name); found {
			homes.Insert(i)
		}
	}
	return homes
}

// podsOf returns a namespace's bound, unfinished pods.
func (n *nodes) podsOf(namespace string) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, node := range n.pick(n.homesOf(namespace)) {
		for _, info := range node.GetPods() {
			if info.GetPod().Namespace == namespace {
				pods = append(pods, info.GetPod())
			}
		}
	}
	return pods
}

// repelling returns the nodes that may hold a pod whose required anti-affinity matches this one.
func (n *nodes) repelling(pod *corev1.Pod, namespaceLabels labels.Set) []fwk.NodeInfo {
	key := fmt.Sprint(pod.Namespace, pod.Labels)
	indexes, ok := n.repellers[key]
	if !ok {
		shuns := func(other fwk.PodInfo) bool {
			return slices.ContainsFunc(other.GetRequiredAntiAffinityTerms(), func(t fwk.AffinityTerm) bool { return t.Matches(pod, namespaceLabels) })
		}
		for i, node := range n.snapshot.Nodes() {
			if slices.ContainsFunc(node.PodsWithRequiredAntiAffinity, shuns) {
				indexes = append(indexes, i)
			}
		}
		n.repellers[key] = indexes
	}
	return n.pick(n.shunning.Clone().Insert(indexes...))
}

// onlyWith returns every node, but hides the pods of those that hold none of the namespace's.
func (n *nodes) onlyWith(namespace string) []fwk.NodeInfo {
	homes, bare := n.homesOf(namespace), make([]bareNode, len(n.all))
	view := slices.Clone(n.all)
	for i, node := range view {
		if !homes.Has(i) {
			bare[i].NodeInfo = node
			view[i] = &bare[i]
		}
	}
	return view
}

type bareNode struct{ fwk.NodeInfo }

func (*bareNode) GetPods() []fwk.PodInfo { return nil }

func (n *nodes) pick(indexes sets.Set[int]) []fwk.NodeInfo {
	picked := make([]fwk.NodeInfo, 0, len(indexes))
	for _, i := range slices.Sorted(maps.Keys(indexes)) {
		picked = append(picked, n.all[i])
	}
	return picked
}
