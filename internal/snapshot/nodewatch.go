package snapshot

import (
	"context"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/lru"
)

const nodeIndex = "node"

// nodeWatch keeps the nodes' state between checks, and rebuilds only the nodes that events touched.
type nodeWatch struct {
	nodes, pods *trackedInformer
	// siblings holds one pod per controller, whose contents its replicas share.
	siblings *lru.Cache

	mu    sync.Mutex
	dirty sets.Set[string]
	infos []*framework.NodeInfo
}

func watchNodes(ctx context.Context, core typedcore.CoreV1Interface) *nodeWatch {
	n := &nodeWatch{dirty: sets.New[string](), siblings: lru.New(20_000)}
	n.nodes = startInformer(ctx, Node, core.Nodes(), "", cache.Indexers{}, trimNode, func(node *corev1.Node) { n.markChanged(node.Name) })
	indexers := cache.Indexers{
		nodeIndex:            func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil },
		cache.NamespaceIndex: cache.MetaNamespaceIndexFunc,
	}
	n.pods = startInformer(ctx, Pod, core.Pods(""), unfinished, indexers, n.compact, func(pod *corev1.Pod) { n.markChanged(pod.Spec.NodeName) })
	return n
}

func (n *nodeWatch) markChanged(node string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dirty.Insert(node)
}

// compact trims a pod and lets it share what it has in common with its controller's other pods.
func (n *nodeWatch) compact(whole *corev1.Pod) *corev1.Pod {
	pod := trimPod(whole)
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return pod
	}
	if held, ok := n.siblings.Get(owner.UID); ok {
		sibling := held.(*corev1.Pod)
		share(&pod.Labels, sibling.Labels)
		share(&pod.OwnerReferences, sibling.OwnerReferences)
		share(&pod.Spec.Containers, sibling.Spec.Containers)
		share(&pod.Spec.InitContainers, sibling.Spec.InitContainers)
		share(&pod.Spec.Affinity, sibling.Spec.Affinity)
	}
	n.siblings.Add(owner.UID, pod)
	return pod
}

func share[T any](own *T, other T) {
	if reflect.DeepEqual(*own, other) {
		*own = other
	}
}

// current returns a list that later events leave as it is.
func (n *nodeWatch) current() []*framework.NodeInfo {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.dirty) == 0 {
		return n.infos
	}
	infos, known := slices.Clone(n.infos), podInfos{}
	for _, name := range sets.List(n.dirty) {
		at, listed := slices.BinarySearchFunc(infos, name, compareNode)
		if listed {
			infos = slices.Delete(infos, at, at+1)
		}
		if node, exists, _ := n.nodes.store.GetByKey(name); exists {
			infos = slices.Insert(infos, at, known.nodeInfo(node.(*corev1.Node), n.podsBy(nodeIndex, name)))
		}
	}
	n.infos, n.dirty = infos, sets.New[string]()
	return infos
}

func (n *nodeWatch) podsBy(index, key string) []*corev1.Pod {
	// ByIndex fails only for an index that does not exist.
	held, _ := n.pods.store.ByIndex(index, key)
	pods := make([]*corev1.Pod, len(held))
	for i, pod := range held {
		pods[i] = pod.(*corev1.Pod)
	}
	return pods
}
