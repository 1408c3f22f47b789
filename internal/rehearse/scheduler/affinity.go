package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth-sh/berth/internal/rehearse/apiserver"
)

// Relational reports whether a pod's place depends on where particular other pods are.
func Relational(pod *corev1.Pod) bool {
	return hardSpread(pod) || len(requiredTerms(pod)) > 0
}

func hardSpread(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule
	})
}

func requiredTerms(pod *corev1.Pod) []corev1.PodAffinityTerm {
	return slices.Concat(fwk.GetPodAffinityTerms(pod.Spec.Affinity), fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity))
}

// reachesOut is true of a pod with a term about other namespaces.
func reachesOut(pod *corev1.Pod) bool {
	return slices.ContainsFunc(requiredTerms(pod), func(term corev1.PodAffinityTerm) bool {
		return term.NamespaceSelector != nil || slices.ContainsFunc(term.Namespaces, func(name string) bool { return name != pod.Namespace })
	})
}

func meetsAffinity(c *cycle) bool {
	return len(c.antiAffinityNodes) > 0 || len(requiredTerms(c.Pod)) > 0
}

// counted returns the nodes whose pods the plugins count. Sparing them the pods of other
// namespaces, which they would only reject one by one, is what keeps large clusters quick.
func (c *cycle) counted() []fwk.NodeInfo {
	switch {
	case !Relational(c.Pod):
		return nil
	case reachesOut(c.Pod):
		return c.nodes.withPodsOnlyOn(func(int) bool { return true })
	case hardSpread(c.Pod):
		return c.nodes.withPodsOnlyOn(c.nodes.nodesOfNamespace(c.Pod.Namespace).Has)
	}
	return c.nodes.pick(c.nodes.nodesOfNamespace(c.Pod.Namespace))
}

func (c *cycle) namespace() *corev1.Namespace {
	if namespace := apiserver.Get[corev1.Namespace](c.api, "", c.Pod.Namespace); namespace != nil {
		return namespace
	}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Pod.Namespace, Labels: map[string]string{corev1.LabelMetadataName: c.Pod.Namespace}}}
}

func fillNamespaceInformer(c *cycle) {
	shown := []any{c.namespace()}
	if reachesOut(c.Pod) {
		for _, namespace := range apiserver.List[corev1.Namespace](c.api, "") {
			shown = append(shown, namespace)
		}
	}
	replaceStore(c.frameworks.informers.Core().V1().Namespaces().Informer(), shown)
}
