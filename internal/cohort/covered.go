package cohort

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// unadvertised are resources that pods ask for although no node need have them: HAMi's shares, and what a new node may bring.
var unadvertised = []corev1.ResourceName{
	corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage, "hugepages-2Mi", "hugepages-1Gi",
	"nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores", "nvidia.com/priority",
}

// covered lists all that a member's pods may ask for, since Kueue never admits a pod that asks for anything else.
// What only its own Workloads name comes last, and is the first to go at Kueue's limit.
func (s *survey) covered(ctx context.Context, m Member, scarce []corev1.ResourceName) ([]corev1.ResourceName, error) {
	known := sets.New[corev1.ResourceName]()
	for _, node := range s.nodes {
		known.Insert(slices.Collect(maps.Keys(node.Status.Allocatable))...)
	}
	asked, err := s.askedBy(ctx, m)
	covered := slices.Clone(scarce)
	for _, names := range []sets.Set[corev1.ResourceName]{sets.New(unadvertised...), sets.KeySet(m.Ceiling), known, asked} {
		covered = append(covered, sets.List(names.Delete(covered...).Delete(corev1.ResourcePods))...)
	}
	return covered[:min(len(covered), mostInQueue)], err
}

// askedBy is what a member's Workloads hold or wait for, as Kueue counts it.
func (s *survey) askedBy(ctx context.Context, m Member) (sets.Set[corev1.ResourceName], error) {
	asked, queue := sets.New[corev1.ResourceName](), s.find(clusterQueues, "", m.queueName())
	if queue == nil {
		return asked, nil
	}
	for name, count := range amountsAt(queue, "total", "status", "flavorsReservation", "resources") {
		if count > 0 {
			asked.Insert(name)
		}
	}
	if pending, _, _ := unstructured.NestedInt64(queue.Object, "status", "pendingWorkloads"); pending == 0 {
		return asked, nil
	}
	found, err := s.Dynamic.Resource(workloads).Namespace(m.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return asked, err
	}
	for _, workload := range found.Items {
		for _, amounts := range append(dig(workload.Object, "status", "resourceRequests", "resources"), dig(workload.Object, "status", "admission", "podSetAssignments", "resourceUsage")...) {
			for name := range amounts {
				asked.Insert(corev1.ResourceName(name))
			}
		}
	}
	return asked, nil
}
