package snapshot

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// BelongsToNode is true of a DaemonSet's pod and of a static one, which stay as long as their node does.
func BelongsToNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
}

// Emptied is a copy whose nodes keep only some pods. The devices of the others are free, and
// the ResourceQuotas of one namespace have the given use, by their names.
func (s *Snapshot) Emptied(stays func(*corev1.Pod) bool, namespace string, used map[string]corev1.ResourceList) *Snapshot {
	emptied, staying := s.clone(), sets.New[types.NamespacedName]()
	emptied.nodes = make([]*framework.NodeInfo, len(s.nodes))
	for i, node := range s.nodes {
		emptied.nodes[i] = NodeInfo(node.Node())
		for _, info := range node.Pods {
			if pod := info.GetPod(); stays(pod) {
				emptied.nodes[i].AddPodInfo(info)
				staying.Insert(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name})
			}
		}
	}
	emptied.edit(scope{kind: ResourceClaim}, func(object *unstructured.Unstructured) {
		claim, err := As[resourceapi.ResourceClaim](object)
		keeps := func(user resourceapi.ResourceClaimConsumerReference) bool {
			return user.Resource != "pods" || staying.Has(types.NamespacedName{Namespace: claim.Namespace, Name: user.Name})
		}
		if err == nil && len(claim.Status.ReservedFor) > 0 && !slices.ContainsFunc(claim.Status.ReservedFor, keeps) {
			delete(object.Object, "status")
		}
	})
	emptied.edit(scope{ResourceQuota, namespace}, func(quota *unstructured.Unstructured) {
		amounts := map[string]any{}
		for name, amount := range used[quota.GetName()] {
			amounts[string(name)] = amount.String()
		}
		quota.Object["status"] = map[string]any{"used": amounts}
	})
	return emptied
}

// edit replaces the objects of a scope in a clone. The change may set and delete their top-level fields.
func (s *Snapshot) edit(where scope, change func(*unstructured.Unstructured)) {
	held := byNamespace{}
	for namespace, objects := range s.objects[where.kind] {
		if where.namespace != "" && namespace != where.namespace {
			held[namespace] = objects
			continue
		}
		for _, object := range objects {
			object = &unstructured.Unstructured{Object: maps.Clone(object.Object)}
			change(object)
			held.put(object)
		}
	}
	s.objects[where.kind] = held
}
