package snapshot

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth-sh/berth/internal/kube/informer"
)

const (
	// AutoscalerStatus is the ConfigMap that the cluster autoscaler keeps in kube-system. Only its existence matters.
	AutoscalerStatus = "cluster-autoscaler-status"
	// KarpenterLabel is on the nodes that Karpenter has added.
	KarpenterLabel = "karpenter.sh/nodepool"
)

// Autoscaled reports whether the cluster shows signs of adding nodes on demand.
func (s *Snapshot) Autoscaled() bool {
	return s.Get(ConfigMap, metav1.NamespaceSystem, AutoscalerStatus) != nil ||
		slices.ContainsFunc(s.Nodes(), func(node *framework.NodeInfo) bool { return node.Node().Labels[KarpenterLabel] != "" })
}

// markAutoscaled must come before any other ConfigMap is added.
func (s *Snapshot) markAutoscaled() {
	s.objects[ConfigMap] = byNamespace{}
	s.objects[ConfigMap].put(named(ConfigMap, metav1.NamespaceSystem, AutoscalerStatus, map[string]any{}))
}

// readAutoscaler takes a refusal for absence: a tenant who may not look cannot see the nodes either.
func (l *Live) readAutoscaler(r *reading) error {
	if _, err := l.core.ConfigMaps(metav1.NamespaceSystem).Get(r.ctx, AutoscalerStatus, metav1.GetOptions{}); err == nil {
		r.change((*Snapshot).markAutoscaled)
	}
	return nil
}

func (l *Live) watchAutoscaler(ctx context.Context) *informer.Informer {
	client := l.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(metav1.NamespaceSystem)
	keep := func(status *unstructured.Unstructured) *unstructured.Unstructured {
		delete(status.Object, "data")
		return status
	}
	status := unstructuredInformer(client, "metadata.name="+AutoscalerStatus, keep)
	go status.Run(ctx)
	return status
}
