package cohort

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const gpu = "nvidia.com/gpu"

func gpus(count int64) corev1.ResourceList {
	return corev1.ResourceList{gpu: *resource.NewQuantity(count, resource.DecimalSI)}
}

func node(name string, cards int64, ready corev1.ConditionStatus) corev1.Node {
	return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		Allocatable: gpus(cards), Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}},
	}}
}

func pod(namespace, node string, cards int64, labels map[string]string) corev1.Pod {
	return corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: labels}, Spec: corev1.PodSpec{
		NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: gpus(cards)}}},
	}}
}

func TestTheQuotasAddUpToTheCardsThatKueueCanGive(t *testing.T) {
	members := []Member{{Namespace: "a", Guaranteed: Counts{gpu: 4}}, {Namespace: "b", Guaranteed: Counts{gpu: 2}}, {Namespace: "c"}}
	both := []corev1.Node{node("one", 4, "True"), node("two", 4, "True")}
	byKueue, byOtherQueue := map[string]string{AdmittedLabel: "main"}, map[string]string{AdmittedLabel: "main", localQueueLabel: "other"}
	ending := pod("c", "one", 4, nil)
	ending.DeletionTimestamp = &metav1.Time{}
	for name, c := range map[string]struct {
		nodes []corev1.Node
		pods  []corev1.Pod
		// want has the quotas of a, b and the Cohort, and the number of a's problems.
		want string
	}{
		"what Kueue has admitted is its to count":  {both, []corev1.Pod{pod("c", "one", 4, byKueue)}, "4 2 2 0"},
		"another queue's pod is outside":           {both, []corev1.Pod{pod("c", "one", 1, byOtherQueue)}, "4 2 1 0"},
		"so is any pod of a stranger":              {both, []corev1.Pod{pod("z", "one", 2, byKueue)}, "4 2 0 0"},
		"a member's own count against it first":    {both, []corev1.Pod{pod("a", "one", 3, nil)}, "1 2 2 0"},
		"and then against what is spare":           {both, []corev1.Pod{pod("a", "one", 4, nil), pod("a", "two", 1, nil)}, "0 2 1 1"},
		"a pod that ends holds nothing":            {both, []corev1.Pod{ending}, "4 2 2 0"},
		"nor does one whose node has gone":         {both, []corev1.Pod{pod("z", "three", 4, nil)}, "4 2 2 0"},
		"a loss is shared":                         {both[:1], nil, "3 1 0 1"},
		"a node that is down keeps what runs":      {[]corev1.Node{both[0], node("two", 4, "Unknown")}, []corev1.Pod{pod("a", "two", 3, byKueue)}, "4 2 1 0"},
		"and so does one whose plugin has stopped": {[]corev1.Node{both[0], node("two", 0, "True")}, []corev1.Pod{pod("z", "two", 4, nil)}, "3 1 0 1"},
		"no nodes": {nil, nil, "0 0 0 1"},
	} {
		d := divide(takeCensus(c.nodes, c.pods, members), members, scarce(members))
		if got := fmt.Sprint(d.nominal["a"][gpu], d.nominal["b"][gpu], d.spare[gpu], len(d.problems(members[0]))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAQueueStaysWithinKueuesLimits(t *testing.T) {
	crowded := node("one", 4, "True")
	for i := range 300 {
		crowded.Status.Allocatable[corev1.ResourceName(fmt.Sprint("vendor.example/device-", i))] = resource.MustParse("1")
	}
	covered, err := (&survey{nodes: []corev1.Node{crowded}}).covered(t.Context(), Member{}, []corev1.ResourceName{gpu})
	groups := resourceGroups(covered, func(corev1.ResourceName) fields { return nil })
	if got := fmt.Sprint(covered[:2], len(covered), len(groups), " ", dig(groups, "flavors")[3]["name"], err); got != "[nvidia.com/gpu cpu] 256 4 berth-4<nil>" {
		t.Errorf("got %s", got)
	}
}
