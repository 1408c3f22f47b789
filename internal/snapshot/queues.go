package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// QueueLabel names a workload's LocalQueue, and DefaultQueue is that of the workloads without it.
	QueueLabel   = KueueGroup + "/queue-name"
	DefaultQueue = "default"
	// WorkloadAnnotation names a pod's Workload.
	WorkloadAnnotation = KueueGroup + "/workload"
	// OutsideAnnotation is on the server's own Cohort and ClusterQueues. It has, as JSON, the cards of pods that Kueue did not
	// admit, by which the quotas are lower for now. GuaranteedAnnotation then has a ClusterQueue's whole guarantee.
	OutsideAnnotation    = "berth.sh/outside"
	GuaranteedAnnotation = "berth.sh/guaranteed"
)

// Workload is Kueue's record of pods that it admits together.
var Workload = schema.GroupKind{Group: KueueGroup, Kind: "Workload"}

// usesQueues is true of a release that Kueue may have a say in. No other pays for reading the Workloads.
func usesQueues(s *Snapshot, namespace string, objects []*unstructured.Unstructured) bool {
	return s.Get(LocalQueue, namespace, DefaultQueue) != nil || slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool {
		return len(s.objects[LocalQueue][cmp.Or(object.GetNamespace(), namespace)]) > 0 && holdsKey(object.Object, QueueLabel)
	})
}

func holdsKey(content map[string]any, key string) bool {
	for name, value := range content {
		if child, _ := value.(map[string]any); name == key || holdsKey(child, key) {
			return true
		}
	}
	return false
}

// workloads reads a namespace's Workloads as its tenant, and an outline of all others, since they hold the same queues.
func (r *reading) workloads(tenant, cluster *Live, namespace string) {
	r.list(tenant, scope{Workload, namespace})
	everywhere := scope{kind: Workload}
	mapping, err := r.apis.mapper.RESTMapping(Workload)
	if err != nil || r.asked[everywhere] {
		return
	}
	r.asked[everywhere] = true
	r.group.Go(func() error {
		outlines, err := cluster.list(r.ctx, mapping, everywhere)
		if err != nil {
			return r.refuse(Workload, err)
		}
		r.addClusterQueues(cluster, outlines)
		r.change(func(s *Snapshot) { s.replace(everywhere, outlines) })
		return nil
	})
}

// addClusterQueues writes into each outline where its LocalQueue leads, since a snapshot holds no other namespace's LocalQueues.
// If they cannot be read, a waiting Workload may be in any ClusterQueue that counts one.
func (r *reading) addClusterQueues(cluster *Live, outlines []*unstructured.Unstructured) {
	mapping, err := r.apis.mapper.RESTMapping(LocalQueue)
	if err != nil {
		return
	}
	queues, err := cluster.list(r.ctx, mapping, scope{kind: LocalQueue})
	if err != nil {
		return
	}
	leadsTo := map[[2]string]string{}
	for _, queue := range queues {
		leadsTo[[2]string{queue.GetNamespace(), queue.GetName()}] = text(queue, "spec", "clusterQueue")
	}
	for _, outline := range outlines {
		if name := leadsTo[[2]string{outline.GetNamespace(), text(outline, "spec", "queueName")}]; name != "" {
			outline.Object["spec"].(map[string]any)["clusterQueue"] = name
		}
	}
}

// outlineWorkload keeps what a Workload holds of its queue. It is stored under its UID, so that no chart can probe for its name.
func outlineWorkload(object *unstructured.Unstructured) *unstructured.Unstructured {
	outline := &unstructured.Unstructured{Object: workloadContent(object)}
	outline.SetGroupVersionKind(object.GroupVersionKind())
	outline.SetNamespace(object.GetNamespace())
	outline.SetName(string(object.GetUID()))
	outline.SetAnnotations(map[string]string{WorkloadAnnotation: object.GetName()})
	outline.SetOwnerReferences(object.GetOwnerReferences())
	outline.SetCreationTimestamp(object.GetCreationTimestamp())
	return outline
}

// workloadContent leaves out the pod templates and Kueue's messages.
func workloadContent(object *unstructured.Unstructured) map[string]any {
	status := only(object.Object["status"], "admission", "reclaimablePods", "resourceRequests")
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for i, condition := range conditions {
		conditions[i] = only(condition, "type", "status", "reason", "lastTransitionTime")
	}
	if len(conditions) > 0 {
		status["conditions"] = conditions
	}
	return map[string]any{"spec": only(object.Object["spec"], "queueName", "clusterQueue", "priority", "active"), "status": status}
}

func only(node any, fields ...string) map[string]any {
	content, _ := node.(map[string]any)
	kept := map[string]any{}
	for _, field := range fields {
		if value, has := content[field]; has {
			kept[field] = value
		}
	}
	return kept
}

// keepQueue keeps the quotas of Kueue and their use. These kinds hold names, amounts and Kueue's own messages, and no pod template.
func keepQueue(object, kept *unstructured.Unstructured) {
	switch object.GroupVersionKind().GroupKind() {
	case LocalQueue, ClusterQueue, Cohort, ResourceFlavor, WorkloadPriorityClass:
		maps.Copy(kept.Object, only(object.Object, "spec", "status", "value"))
	case Workload:
		maps.Copy(kept.Object, workloadContent(object))
	}
}
