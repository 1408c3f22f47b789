package snapshot

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/kube/informer"
)

// nodeWatch keeps the nodes' state between checks, and rebuilds only the nodes that events touched.
type nodeWatch struct {
	nodes, pods *informer.Informer

	mu    sync.Mutex
	dirty sets.Set[string]
	infos []*framework.NodeInfo
}

// watchNodes misses nothing of a pod watch that already runs, since the first list of nodes touches them all.
func watchNodes(ctx context.Context, core typedcore.CoreV1Interface, pods *informer.Informer) *nodeWatch {
	n := &nodeWatch{dirty: sets.New[string](), pods: pods, nodes: informer.New(core.Nodes(), informer.Options{
		Example: &corev1.Node{}, Trim: func(node runtime.Object) metav1.Object { return trimNode(node.(*corev1.Node)) },
	})}
	n.nodes.OnChange(n.markChanged)
	n.pods.OnChange(n.markChanged)
	go n.nodes.Run(ctx)
	return n
}

func (n *nodeWatch) markChanged(change informer.Change) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, object := range []metav1.Object{change.Before, change.After} {
		switch object := object.(type) {
		case *corev1.Node:
			n.dirty.Insert(object.Name)
		case *corev1.Pod:
			if object.Spec.NodeName != "" {
				n.dirty.Insert(object.Spec.NodeName)
			}
		}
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
		if node := n.nodes.Get("", name); node != nil {
			infos = slices.Insert(infos, at, known.nodeInfo(node.(*corev1.Node), n.podsBy(nodeIndex, name)))
		}
	}
	n.infos, n.dirty = infos, sets.New[string]()
	return infos
}

func (n *nodeWatch) podsBy(index, key string) []*corev1.Pod {
	held := n.pods.ByIndex(index, key)
	pods := make([]*corev1.Pod, len(held))
	for i, pod := range held {
		pods[i] = pod.(*corev1.Pod)
	}
	return pods
}
