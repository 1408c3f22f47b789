package snapshot

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
)

func TestReplicasThatDifferAreCountedApart(t *testing.T) {
	cpu := func(amount string) corev1.ResourceList { return corev1.ResourceList{"cpu": resource.MustParse(amount)} }
	asking := func(amount string) []corev1.Container {
		return []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: cpu(amount)}}}
	}
	apart := &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{}}},
	}}
	for name, change := range map[string]func(*corev1.PodSpec){
		"nothing":         func(*corev1.PodSpec) {},
		"containers":      func(s *corev1.PodSpec) { s.Containers = asking("2") },
		"init containers": func(s *corev1.PodSpec) { s.InitContainers = asking("3") },
		"overhead":        func(s *corev1.PodSpec) { s.Overhead = cpu("250m") },
		"pod resources":   func(s *corev1.PodSpec) { s.Resources = &corev1.ResourceRequirements{Requests: cpu("4")} },
		"affinity":        func(s *corev1.PodSpec) { s.Affinity = apart },
	} {
		t.Run(name, func(t *testing.T) {
			watch := podCompactor{siblings: lru.New(1)}
			var pods []*corev1.Pod
			for i := range 5 {
				pod := &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("app-", i), OwnerReferences: []metav1.OwnerReference{{UID: "app", Controller: new(true)}}},
					Spec:       corev1.PodSpec{Containers: asking("1")},
				}
				if i == 2 {
					change(&pod.Spec)
				}
				pods = append(pods, watch.compact(pod))
			}
			got, want := podInfos{}.nodeInfo(&corev1.Node{}, pods), NodeInfo(&corev1.Node{}, pods...)
			if diff := cmp.Diff(want.Requested, got.Requested); diff != "" {
				t.Errorf("requested (-want +got):\n%s", diff)
			}
			for i, info := range got.Pods {
				if terms := len(info.GetRequiredAntiAffinityTerms()); info.GetPod() != pods[i] || terms != len(want.Pods[i].GetRequiredAntiAffinityTerms()) {
					t.Errorf("entry %d is %s with %d terms", i, info.GetPod().Name, terms)
				}
			}
		})
	}
}
