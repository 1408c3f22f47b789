package operator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/workload"
)

// Exclusive gives each group of pods a domain of nodes to itself.
type Exclusive struct {
	// TopologyKey is the label of nodes that names their domain, and GroupLabel that of pods which names their group.
	TopologyKey, GroupLabel string
	// Rivals narrows the pods that a group keeps away from, and Namespaces says where it looks for them.
	Rivals     []metav1.LabelSelectorRequirement
	Namespaces *metav1.LabelSelector
}

// KeptToDomain explains the placement that a field asks for with a topology key.
func KeptToDomain(w *workload.Workload, key, field string) *workload.Remark {
	topic := cause.KeptToDomain
	if nodes, known := w.Nodes(); known && !slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return metav1.HasLabel(node.ObjectMeta, key) }) {
		topic = cause.NoDomain
	}
	return &workload.Remark{Note: cause.Note{Topic: topic, Detail: key}, Field: field}
}

// Claim draws a pod to the domain of its group, and keeps it out of those of other groups.
func (e Exclusive) Claim(pod *corev1.Pod) {
	group := []string{pod.Labels[e.GroupLabel]}
	term := func(requirements ...metav1.LabelSelectorRequirement) corev1.PodAffinityTerm {
		return corev1.PodAffinityTerm{TopologyKey: e.TopologyKey, NamespaceSelector: e.Namespaces, LabelSelector: &metav1.LabelSelector{MatchExpressions: requirements}}
	}
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	with, without := cmp.Or(pod.Spec.Affinity.PodAffinity, &corev1.PodAffinity{}), cmp.Or(pod.Spec.Affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	with.RequiredDuringSchedulingIgnoredDuringExecution = append(with.RequiredDuringSchedulingIgnoredDuringExecution,
		term(metav1.LabelSelectorRequirement{Key: e.GroupLabel, Operator: metav1.LabelSelectorOpIn, Values: group}))
	without.RequiredDuringSchedulingIgnoredDuringExecution = append(without.RequiredDuringSchedulingIgnoredDuringExecution,
		term(append(slices.Clip(e.Rivals),
			metav1.LabelSelectorRequirement{Key: e.GroupLabel, Operator: metav1.LabelSelectorOpExists},
			metav1.LabelSelectorRequirement{Key: e.GroupLabel, Operator: metav1.LabelSelectorOpNotIn, Values: group})...))
	pod.Spec.Affinity.PodAffinity, pod.Spec.Affinity.PodAntiAffinity = with, without
}

// Domain is that of a leader's node. It is not known of a leader whose placement is unchecked.
func (e Exclusive) Domain(leader *workload.Pod) (domain string, known bool) {
	if leader == nil || leader.Spec.NodeName == "" {
		return "", false
	}
	nodes, _ := leader.Revision.Set.Nodes()
	if i := slices.IndexFunc(nodes, func(node *corev1.Node) bool { return node.Name == leader.Spec.NodeName }); i >= 0 {
		domain, known = nodes[i].Labels[e.TopologyKey]
	}
	return domain, known
}

// Follow sends a pod to the domain of its leader.
func (e Exclusive) Follow(pod *corev1.Pod, leader *workload.Pod) {
	if domain, known := e.Domain(leader); known {
		Select(pod, e.TopologyKey, domain)
	}
}

// Select adds a label to a pod's node selector.
func Select(pod *corev1.Pod, key, value string) {
	if pod.Spec.NodeSelector == nil {
		pod.Spec.NodeSelector = map[string]string{}
	}
	pod.Spec.NodeSelector[key] = value
}
