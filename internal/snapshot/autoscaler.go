package snapshot

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/workload/apps"
)

const (
	// AutoscalerStatus is the ConfigMap that the cluster autoscaler keeps in its own namespace.
	AutoscalerStatus = "cluster-autoscaler-status"
	// KarpenterLabel is on the nodes that Karpenter has added, and names their NodePool.
	KarpenterLabel = "karpenter.sh/nodepool"

	// groupsAnnotation is all that a snapshot keeps of the autoscaler's status.
	groupsAnnotation = "berth.sh/node-groups"
	groupsHaveNodes  = "all-have-nodes"
)

// NodePool is Karpenter's description of the nodes that it may add.
var NodePool = schema.GroupKind{Group: "karpenter.sh", Kind: "NodePool"}

// Growth is which nodes a cluster may add, besides those of the NodePools that its snapshot holds.
type Growth int

const (
	// NoGrowth is a cluster that shows no sign of another autoscaler.
	NoGrowth Growth = iota
	// LikeExistingNodes is a cluster autoscaler whose groups all have a node, which it takes as the pattern for more.
	LikeExistingNodes
	// AnyNodes is an autoscaler of whose nodes nothing is known.
	AnyNodes
)

// These begin the keys of the labels, annotations and taints that autoscalers put on nodes.
var (
	clusterAutoscalerMarks = strings.Fields(`cluster-autoscaler.kubernetes.io/ k8s.io/cluster-autoscaler ToBeDeletedByClusterAutoscaler DeletionCandidateOfClusterAutoscaler`)
	otherAutoscalerMarks   = strings.Fields(`karpenter.sh/provisioner-name autoscaling.gke.io/ cloud.google.com/gke-autopilot spotinst.io/ provisioner.cast.ai/ ` + computeClassLabel)
)

// computeClassLabel is on the nodes that GKE adds for a ComputeClass.
const computeClassLabel = "cloud.google.com/compute-class"

// provisioner is what Karpenter had before NodePools.
var provisioner = schema.GroupKind{Group: NodePool.Group, Kind: "Provisioner"}

// Autoscaled reports whether the cluster shows signs of adding nodes on demand.
func (s *Snapshot) Autoscaled() bool { return len(s.objects[NodePool]) > 0 || s.Growth() != NoGrowth }

// Growth looks at every node and pod, so keep the answer.
func (s *Snapshot) Growth() Growth {
	pools := map[string]bool{}
	for _, pool := range s.List(NodePool, "") {
		pools[pool.GetName()] = true
	}
	statuses := s.ConfigMapsNamed(AutoscalerStatus)
	runs := len(statuses) > 0 || slices.ContainsFunc(s.List(apps.Deployment.GroupKind(), ""), s.isAutoscaler)
	for _, info := range s.nodes {
		node := info.Node()
		if pool := node.Labels[KarpenterLabel]; pool != "" && !pools[pool] || hasMark(node, otherAutoscalerMarks) || isMadeByGKE(node) {
			return AnyNodes
		}
		runs = runs || hasMark(node, clusterAutoscalerMarks)
	}
	homes := s.HomesOf(isApp("cluster-autoscaler"))
	switch {
	// A file that Berth did not write may have left the pools out.
	case len(pools) == 0 && s.APIVersions == nil && len(s.HomesOf(isApp("karpenter"))) > 0:
		return AnyNodes
	case len(pools) == 0 && (len(s.objects[provisioner]) > 0 || slices.Contains(s.APIVersions, "karpenter.sh/v1alpha5/Provisioner")):
		return AnyNodes
	// An idle cluster of Autopilot has no node.
	case len(s.nodes) == 0 && s.onGKE() && s.KnowsNodes():
		return AnyNodes
	// GKE's autoscaler may make new groups too.
	case !s.onGKE() && speakForAll(statuses, homes) && !slices.ContainsFunc(statuses, mayHaveEmptyGroup):
		return LikeExistingNodes
	case runs || len(homes) > 0:
		return AnyNodes
	}
	return NoGrowth
}

// MadeOnDemand is true of a node that shows the hand of an autoscaler.
func MadeOnDemand(node *corev1.Node) bool {
	return node.Labels[KarpenterLabel] != "" || hasMark(node, otherAutoscalerMarks) || hasMark(node, clusterAutoscalerMarks) || isMadeByGKE(node)
}

// isMadeByGKE goes by the names that Autopilot gives its nodes, and node auto-provisioning its pools.
func isMadeByGKE(node *corev1.Node) bool {
	pool := node.Labels[gkeLabel]
	return pool != "" && strings.HasPrefix(node.Name, "gk3-") || strings.HasPrefix(pool, "nap-")
}

// isAutoscaler is for a file that has the cluster autoscaler's Deployment without its pod.
func (s *Snapshot) isAutoscaler(deployment *unstructured.Unstructured) bool {
	replicas, stated, _ := unstructured.NestedInt64(deployment.Object, "spec", "replicas")
	return strings.HasSuffix(deployment.GetName(), "cluster-autoscaler") && (replicas > 0 || !stated) && !s.InWorkspace(deployment.GetNamespace())
}

// speakForAll is true if each autoscaler has a status, and each status an autoscaler. An error rests on that, and anybody can name a ConfigMap so.
// A provider's autoscaler runs out of sight, and writes to kube-system.
func speakForAll(statuses []*unstructured.Unstructured, homes sets.Set[string]) bool {
	written := sets.New[string]()
	for _, status := range statuses {
		written.Insert(status.GetNamespace())
	}
	return len(written) > 0 && written.IsSuperset(homes) && homes.Union(sets.New(metav1.NamespaceSystem)).IsSuperset(written)
}

// HomesOf returns the namespaces, outside workspaces, in which a part of the cluster has pods on nodes.
func (s *Snapshot) HomesOf(isPart func(*corev1.Pod) bool) sets.Set[string] {
	homes := sets.New[string]()
	for pod := range s.BoundPods() {
		if isPart(pod) && !s.InWorkspace(pod.Namespace) {
			homes.Insert(pod.Namespace)
		}
	}
	return homes
}

// isApp allows for the prefixes that charts add, as in aws-cluster-autoscaler. A pod without labels goes by its name.
func isApp(name string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool {
		return len(pod.Labels) == 0 && strings.Contains(pod.Name+"-", name+"-") ||
			slices.ContainsFunc([]string{"app.kubernetes.io/name", "app", "k8s-app"}, func(key string) bool { return strings.HasSuffix(pod.Labels[key], name) })
	}
}

func hasMark(node *corev1.Node, marks []string) bool {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(node.Labels)), maps.Keys(node.Annotations))
	for _, taint := range node.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	return slices.ContainsFunc(keys, func(key string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(key, mark) })
	})
}

// groupSize matches both forms of the status: YAML from 1.30, and plain text before.
var groupSize = regexp.MustCompile(`cloudProviderTarget(?:=|: )(\d+)`)

// mayHaveEmptyGroup is also true while a group grows, since its first node may be on its way.
func mayHaveEmptyGroup(status *unstructured.Unstructured) bool {
	if status.GetAnnotations()[groupsAnnotation] == groupsHaveNodes {
		return false
	}
	report := text(status, "data", "status")
	sizes := groupSize.FindAllStringSubmatch(report, -1)
	return len(sizes) == 0 || strings.Contains(report, "InProgress") || slices.ContainsFunc(sizes, func(size []string) bool { return size[1] == "0" })
}

// keepNodePool keeps what decides which nodes a pool adds. Its template's annotations and its conditions' messages are free text.
func keepNodePool(object, kept *unstructured.Unstructured) {
	if object.GroupVersionKind().GroupKind() != NodePool || object.Object["spec"] == nil {
		return
	}
	spec, status := only(object.Object["spec"], "limits", "replicas", "weight", "disruption"), only(object.Object["status"], "resources")
	labels, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "metadata")
	node, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec")
	spec["template"] = map[string]any{"metadata": only(labels, "labels"), "spec": only(node, "requirements", "taints", "startupTaints", "nodeClassRef")}
	if conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions"); len(conditions) > 0 {
		for i, condition := range conditions {
			conditions[i] = only(condition, "type", "status", "reason")
		}
		status["conditions"] = conditions
	}
	kept.Object["spec"], kept.Object["status"] = spec, status
}
