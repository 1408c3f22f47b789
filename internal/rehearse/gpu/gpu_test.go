package gpu

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

type limits = map[corev1.ResourceName]string

func podAsking(containers ...limits) *corev1.Pod {
	pod := &corev1.Pod{}
	for i, asked := range containers {
		c := corev1.Container{Name: string(rune('a' + i)), Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{}}}
		for name, amount := range asked {
			c.Resources.Limits[name] = resource.MustParse(amount)
		}
		pod.Spec.Containers = append(pod.Spec.Containers, c)
	}
	return pod
}

func TestCardsReadsBothNotations(t *testing.T) {
	holder := podAsking(nil, nil)
	holder.Annotations = map[string]string{allocatedAnnotation: "GPU-a,NVIDIA,1000,10:;GPU-a,NVIDIA,500,0:;"}
	want := []Card{
		{ID: "GPU-a", Type: "NVIDIA-T4", Healthy: true, Slots: 10, Memory: 16000, Cores: 100, Used: Share{2, 1500, 10}},
		{ID: "GPU-b", Type: "NVIDIA-T4", Slots: 10, Memory: 16000, Cores: 100},
	}
	for _, text := range []string{
		"GPU-a,10,16000,100,NVIDIA-T4,0,true,0,hami-core:GPU-b,10,16000,100,NVIDIA-T4,0,false:",
		`[{"id":"GPU-a","count":10,"devmem":16000,"devcore":100,"type":"NVIDIA-T4","health":true},{"id":"GPU-b","count":10,"devmem":16000,"devcore":100,"type":"NVIDIA-T4"}]`,
	} {
		node, info := &corev1.Node{}, framework.NewNodeInfo(holder)
		node.Annotations = map[string]string{registerAnnotation: text}
		info.SetNode(node)
		if diff := cmp.Diff(want, Cards(info)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestFit(t *testing.T) {
	card := func(id string, used Share) Card {
		return Card{ID: id, Type: "NVIDIA-A100", Healthy: true, Slots: 2, Memory: 1000, Cores: 100, Used: used}
	}
	one := func(used Share) []Card { return []Card{card("a", used)} }
	for name, c := range map[string]struct {
		pod   *corev1.Pod
		cards []Card
		want  *Share
	}{
		"memory alone means one card":    {podAsking(limits{Memory: "400"}), one(Share{1, 600, 0}), &Share{1, 400, 0}},
		"memory is per card":             {podAsking(limits{Count: "2", Memory: "400"}), append(one(Share{}), card("b", Share{})), &Share{2, 800, 0}},
		"cards are distinct":             {podAsking(limits{Count: "2", Memory: "400"}), one(Share{}), nil},
		"containers may share a card":    {podAsking(limits{Memory: "400"}, limits{Percentage: "60"}), one(Share{}), &Share{2, 1000, 0}},
		"no memory means all":            {podAsking(limits{Count: "1"}), one(Share{1, 1, 0}), nil},
		"a whole card takes its cores":   {podAsking(limits{Count: "1"}), one(Share{}), &Share{1, 1000, 100}},
		"unless it names fewer":          {podAsking(limits{Percentage: "100", Cores: "30"}), one(Share{}), &Share{1, 1000, 30}},
		"16Gi wraps to all":              {podAsking(limits{Memory: "16Gi"}), one(Share{}), &Share{1, 1000, 0}},
		"no slot":                        {podAsking(limits{Memory: "1"}), one(Share{2, 2, 0}), nil},
		"all cores need an unused card":  {podAsking(limits{Memory: "1", Cores: "100"}), one(Share{1, 1, 0}), nil},
		"no cores left refuses everyone": {podAsking(limits{Memory: "1"}), one(Share{1, 1, 100}), nil},
	} {
		var got *Share
		if placed, unmet := fit(c.pod, c.cards, false); unmet == nil {
			got = new(Total(placed))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestInitContainersRunBeforeTheOthers(t *testing.T) {
	pod := podAsking(limits{Memory: "900"}, limits{Memory: "600"})
	pod.Spec.InitContainers, pod.Spec.Containers = pod.Spec.Containers[:1], pod.Spec.Containers[1:]
	placed, unmet := fit(pod, []Card{{ID: "a", Healthy: true, Slots: 1, Memory: 1000}}, false)
	if unmet != nil || Total(placed).Memory != 900 {
		t.Errorf("got %v, unmet %v", placed, unmet)
	}
}

func TestAPodPicksCardsByType(t *testing.T) {
	cards := []Card{{ID: "a", Type: "NVIDIA-T4", Healthy: true, Slots: 1, Memory: 2000}, {ID: "b", Type: "NVIDIA-A100", Healthy: true, Slots: 1, Memory: 1000}}
	pod := podAsking(limits{Memory: "500"})
	pod.Annotations = map[string]string{"nvidia.com/use-gputype": "h100, a100"}
	if placed, unmet := fit(pod, cards, false); unmet != nil || Held(placed)["b"].Memory != 500 {
		t.Errorf("got %v, unmet %v", placed, unmet)
	}
}
