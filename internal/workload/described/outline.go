package described

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corehelper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
)

// outline keeps of a template what holds whatever an operator adds to it: the least that it asks for, and the nodes that it rules out.
func (d *Description) outline(stated *corev1.PodTemplateSpec, nodes []*corev1.Node) *corev1.PodTemplateSpec {
	spec := stated.Spec
	outline := corev1.PodSpec{
		InitContainers: d.outlineContainers(spec.InitContainers), Containers: d.outlineContainers(spec.Containers),
		NodeSelector: spec.NodeSelector, Tolerations: slices.Concat(spec.Tolerations, possibleTolerations(nodes)),
		PriorityClassName: spec.PriorityClassName, RuntimeClassName: spec.RuntimeClassName,
		SchedulerName: spec.SchedulerName, SchedulingGates: spec.SchedulingGates,
	}
	if spec.Resources != nil {
		outline.Resources = new(d.least(*spec.Resources))
	}
	// A label that the operator adds could meet an affinity to pods, or change a spread.
	if spec.Affinity != nil {
		outline.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity, PodAntiAffinity: spec.Affinity.PodAntiAffinity}
	}
	return &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: stated.Labels}, Spec: outline}
}

func (d *Description) outlineContainers(stated []corev1.Container) (outlines []corev1.Container) {
	for _, c := range stated {
		outlines = append(outlines, corev1.Container{Name: c.Name, Image: unknownImage, RestartPolicy: c.RestartPolicy, Resources: d.least(c.Resources)})
	}
	return outlines
}

// least fills in the side that is not stated. A limit that the operator adds is no lower than the request. A request that
// it adds may be far below the limit, except for a resource such as a GPU, of which the two must be equal.
func (d *Description) least(stated corev1.ResourceRequirements) corev1.ResourceRequirements {
	least := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	maps.Copy(least.Limits, stated.Requests)
	for name, limit := range stated.Limits {
		if least.Limits[name], least.Requests[name] = limit, limit; !d.KeepsResources && corehelper.IsOvercommitAllowed(name) {
			least.Requests[name] = resource.Quantity{}
		}
	}
	maps.Copy(least.Requests, stated.Requests)
	for _, list := range []corev1.ResourceList{least.Requests, least.Limits} {
		maps.DeleteFunc(list, func(_ corev1.ResourceName, amount resource.Quantity) bool { return amount.Sign() < 0 })
	}
	return least
}

// possibleTolerations are those that an operator may add: for every taint but those of cordoned, failing and control-plane nodes.
func possibleTolerations(nodes []*corev1.Node) (tolerations []corev1.Toleration) {
	keys := sets.New[string]()
	for _, node := range nodes {
		for _, taint := range node.Spec.Taints {
			if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") && !strings.HasPrefix(taint.Key, "node-role.kubernetes.io/") {
				keys.Insert(taint.Key)
			}
		}
	}
	for _, key := range sets.List(keys) {
		tolerations = append(tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return tolerations
}
