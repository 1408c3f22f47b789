package kueue

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// LikePods are so many pods like one.
type LikePods struct {
	Pod   *corev1.Pod
	Count int
}

// Waits is true of a Workload that wants quota and has none.
func (w *Workload) Waits() bool {
	return w.DeletionTimestamp == nil && w.Active() && !w.Is("Finished") && !w.Is("Admitted")
}

// PodsOf keeps of a Workload's pod sets only what tells their amounts and their nodes. It passes over one that cannot be read.
func PodsOf(object *unstructured.Unstructured) (all []LikePods) {
	sets, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "podSets")
	list, _ := sets.([]any)
	for _, item := range list {
		var set struct {
			Count    int                    `json:"count"`
			Template corev1.PodTemplateSpec `json:"template"`
		}
		if fields, _ := item.(map[string]any); runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &set) != nil {
			continue
		}
		spec := set.Template.Spec
		all = append(all, LikePods{Count: set.Count, Pod: &corev1.Pod{Spec: corev1.PodSpec{
			NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
			Containers: amountsOf(spec.Containers), InitContainers: amountsOf(spec.InitContainers),
		}}})
	}
	return all
}

// amountsOf takes a limit for a request that is left out, as the API server will.
func amountsOf(containers []corev1.Container) (kept []corev1.Container) {
	for _, c := range containers {
		requests := corev1.ResourceList{}
		for _, amounts := range []corev1.ResourceList{c.Resources.Limits, c.Resources.Requests} {
			for name, amount := range amounts {
				requests[name] = amount
			}
		}
		kept = append(kept, corev1.Container{Name: c.Name, RestartPolicy: c.RestartPolicy, Resources: corev1.ResourceRequirements{Requests: requests, Limits: c.Resources.Limits}})
	}
	return kept
}
