package scheduler

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/snapshot"
)

// nodes is a copy-on-write view of a cluster's nodes. It clones only those that it changes,
// and shows the plugins only the nodes that can matter to the pod at hand.
type nodes struct {
	// all is ordered by name. The other fields hold indexes into it.
	all []*framework.NodeInfo
	// owned are the nodes that no other view has. While it is nil, every field is shared with views of the same content.
	owned sets.Set[int]
	// snapshot, if set, says where the pods were of each namespace that nodesByNamespace lacks.
	snapshot *snapshot.Snapshot
	// nodesByNamespace caches, by namespace, the nodes that hold its pods.
	nodesByNamespace map[string]sets.Set[int]
	// antiAffinityMatches caches, by a pod's labels and its namespace's, the nodes with pods whose anti-affinity matches it.
	antiAffinityMatches map[string][]int
	// nodesWithAntiAffinity are the nodes on which a pod with required anti-affinity was placed.
	nodesWithAntiAffinity sets.Set[int]
	// claims are the ResourceClaims of the pods that were placed.
	claims map[types.UID][]*resourceapi.ResourceClaim
	// left are the pods that were taken off their nodes, and so hold no devices.
	left sets.Set[types.NamespacedName]
}

func newNodes(all []*framework.NodeInfo) nodes {
	return nodes{all: all, nodesByNamespace: map[string]sets.Set[int]{}, antiAffinityMatches: map[string][]int{}, claims: map[types.UID][]*resourceapi.ResourceClaim{}}
}

// renumber replaces the nodes, and forgets every index.
func (n *nodes) renumber(all []*framework.NodeInfo) {
	claims, left := n.claims, n.left
	*n = newNodes(all)
	n.left = left.Clone()
	maps.Copy(n.claims, claims)
}

func (n *nodes) index(name string) (int, bool) {
	return slices.BinarySearchFunc(n.all, name, func(node *framework.NodeInfo, name string) int {
		return strings.Compare(node.Node().Name, name)
	})
}

func (n *nodes) writable(i int) *framework.NodeInfo {
	if n.owned == nil {
		n.all, n.owned, n.nodesWithAntiAffinity = slices.Clone(n.all), sets.New[int](), n.nodesWithAntiAffinity.Clone()
		n.nodesByNamespace, n.antiAffinityMatches, n.claims = maps.Clone(n.nodesByNamespace), maps.Clone(n.antiAffinityMatches), maps.Clone(n.claims)
		n.left = n.left.Clone()
		for namespace, indexes := range n.nodesByNamespace {
			n.nodesByNamespace[namespace] = maps.Clone(indexes)
		}
	}
	if !n.owned.Has(i) {
		n.owned.Insert(i)
		n.all[i] = n.all[i].SnapshotConcrete()
	}
	return n.all[i]
}

func (n *nodes) add(pod *corev1.Pod, i int, claims []*resourceapi.ResourceClaim) {
	// The API server has validated the pod's affinity terms.
	info, _ := framework.NewPodInfo(pod)
	n.addInfo(info, i, claims)
}

func (n *nodes) addInfo(info *framework.PodInfo, i int, claims []*resourceapi.ResourceClaim) {
	pod := info.Pod
	n.writable(i).AddPodInfo(info)
	n.nodesOfNamespace(pod.Namespace).Insert(i)
	if len(info.RequiredAntiAffinityTerms) > 0 {
		n.nodesWithAntiAffinity.Insert(i)
	}
	if len(claims) > 0 {
		n.claims[pod.UID] = claims
	}
}

func (n *nodes) remove(pod *corev1.Pod) {
	i, found := n.index(pod.Spec.NodeName)
	if !found {
		return
	}
	for _, held := range n.all[i].GetPods() {
		if held.GetPod().UID == pod.UID && held.GetPod().Namespace == pod.Namespace && n.writable(i).RemovePod(klog.Background(), held.GetPod()) == nil {
			delete(n.claims, pod.UID)
			n.left.Insert(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name})
			return
		}
	}
}

// nodesOfNamespace may name nodes that the namespace's pods have left, but misses none.
func (n *nodes) nodesOfNamespace(namespace string) sets.Set[int] {
	if indexes, ok := n.nodesByNamespace[namespace]; ok {
		return indexes
	}
	indexes := sets.New[int]()
	n.nodesByNamespace[namespace] = indexes
	if n.snapshot == nil || !n.snapshot.Knows(snapshot.Pod, namespace) {
		for i, node := range n.all {
			if slices.ContainsFunc(node.Pods, func(p fwk.PodInfo) bool { return p.GetPod().Namespace == namespace }) {
				indexes.Insert(i)
			}
		}
		return indexes
	}
	for _, pod := range n.snapshot.List(snapshot.Pod, namespace) {
		spec, _ := pod.Object["spec"].(map[string]any)
		name, _ := spec["nodeName"].(string)
		if i, found := n.index(name); found {
			indexes.Insert(i)
		}
	}
	return indexes
}

func (n *nodes) podsOf(namespace string) (pods []*corev1.Pod) {
	for _, node := range n.pick(n.nodesOfNamespace(namespace)) {
		for _, info := range node.GetPods() {
			if info.GetPod().Namespace == namespace {
				pods = append(pods, info.GetPod())
			}
		}
	}
	return pods
}

// matchingAntiAffinity returns the nodes that may hold a pod whose required anti-affinity matches this one.
func (n *nodes) matchingAntiAffinity(pod *corev1.Pod, namespaceLabels labels.Set) []fwk.NodeInfo {
	key := pod.Namespace + " " + namespaceLabels.String() + " " + labels.Set(pod.Labels).String()
	indexes, ok := n.antiAffinityMatches[key]
	if !ok {
		matches := func(other fwk.PodInfo) bool {
			return slices.ContainsFunc(other.GetRequiredAntiAffinityTerms(), func(t fwk.AffinityTerm) bool { return t.Matches(pod, namespaceLabels) })
		}
		for i, node := range n.all {
			if slices.ContainsFunc(node.PodsWithRequiredAntiAffinity, matches) {
				indexes = append(indexes, i)
			}
		}
		n.antiAffinityMatches[key] = indexes
	}
	return n.pick(n.nodesWithAntiAffinity.Clone().Insert(indexes...))
}

// withPodsOnlyOn returns every node, but hides the pods of those that fail a test.
func (n *nodes) withPodsOnlyOn(shown func(i int) bool) []fwk.NodeInfo {
	view := make([]fwk.NodeInfo, len(n.all))
	for i, node := range n.all {
		if view[i] = node; !shown(i) {
			view[i] = bareNode{node}
		}
	}
	return view
}

type bareNode struct{ *framework.NodeInfo }

func (bareNode) GetPods() []fwk.PodInfo { return nil }

func (n *nodes) pick(indexes sets.Set[int]) []fwk.NodeInfo {
	picked := make([]fwk.NodeInfo, 0, len(indexes))
	for _, i := range sets.List(indexes) {
		picked = append(picked, n.all[i])
	}
	return picked
}
