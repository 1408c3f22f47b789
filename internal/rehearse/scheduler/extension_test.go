package scheduler

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

// hamiNode has one card of 1000 MiB, which is not among its allocatable resources.
const hamiNode = `{apiVersion: v1, kind: Node, metadata: {name: shared, annotations: {hami.io/node-nvidia-register: "GPU-0,10,1000,100,NVIDIA-T4,0,true:"}},
  status: {allocatable: {cpu: "4", memory: 8Gi, pods: "10", nvidia.com/gpu: "10"}}}`

func sharing(name string, memory int, more string) Request {
	return Request{Pod: pod(name, fmt.Sprintf(`containers: [{name: main, resources: {limits: {nvidia.com/gpumem: %d}, requests: {nvidia.com/gpumem: %[1]d}}}], %s`, memory, more))}
}

func TestHAMiSharesACard(t *testing.T) {
	s := start(t, node("a", ""), hamiNode)
	request := sharing("first", 600, "")
	place(t, s, request, "shared")
	if request.Pod.Annotations != nil || s.Fungible(request) || !s.Schedules("hami-scheduler") {
		t.Errorf("annotations %v, fungible: %t, schedules: %t", request.Pod.Annotations, s.Fungible(request), s.Schedules("hami-scheduler"))
	}
	got, rule := refusal(t, s, sharing("second", 600, ""))
	want := cause.Shortfall{Holder: cause.Ref{Kind: snapshot.Node, Name: "shared"}, Resource: "nvidia.com/gpumem", Needed: resource.MustParse("600"), Free: resource.MustParse("400")}
	if diff := cmp.Diff(want, got.Shortfalls[0]); diff != "" || rule.Filter != cause.NodesLackCards || !got.Transient {
		t.Errorf("got %s, transient: %t\n%s", rule.Filter, got.Transient, diff)
	}
	place(t, s, sharing("third", 400, ""), "shared")
	// A pod that preempts holds its card too.
	place(t, s, sharing("urgent", 1000, "priority: 9"), "shared")
	place(t, s, sharing("last", 1, ""), "")
}

func TestHAMiCountsItsQuotaFromTheFork(t *testing.T) {
	parent := start(t, hamiNode, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus, namespace: team}, spec: {hard: {limits.nvidia.com/gpumem: 500}}}`)
	old := place(t, parent, sharing("old", 100, ""), "shared").Pod
	s := fork(parent)
	place(t, s, sharing("new", 300, ""), "shared")
	if got, rule := refusal(t, s, sharing("more", 200, "")); rule.Filter != cause.CardQuotaExceeded || !got.Transient || got.Shortfalls[0].Free.Value() != 100 {
		t.Errorf("got %v", got)
	}
	place(t, parent, sharing("more", 200, ""), "shared")
	s.Vacate(old)
	q := resource.MustParse
	want := []cause.QuotaUse{{Quota: "gpus", Resource: "limits.nvidia.com/gpumem", Hard: q("500"), Before: q("100"), Peak: q("400"), After: q("300")}}
	if diff := cmp.Diff(want, s.Quota("team")); diff != "" {
		t.Error(diff)
	}
}

func TestHAMisWebhook(t *testing.T) {
	const share = `{name: main, resources: {limits: {nvidia.com/gpumem: 100}}}`
	s := start(t, hamiNode)
	for _, c := range []struct {
		spec  string
		rule  cause.Rule
		fails bool
	}{
		{`containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]`, cause.TakesWholeCards, false},
		{`containers: [{name: main, resources: {limits: {nvidia.com/gpumem-percentage: 150}}}]`, cause.GPUPercentageTooHigh, false},
		{`containers: [{name: main, resources: {limits: {nvidia.com/gpumem: 100}}, securityContext: {privileged: true}}]`, cause.GPUPodPrivileged, true},
		{`containers: [` + share + `, {name: side, securityContext: {privileged: true}}]`, cause.GPUPodPrivileged, false},
		{`containers: [` + share + `], nodeName: shared`, cause.GPUPodNamesNode, true},
	} {
		p := pod("web", c.spec)
		got := s.Admit(p)
		if count := p.Spec.Containers[0].Resources.Limits["nvidia.com/gpu"]; len(got) != 1 || got[0].Rule != c.rule || got[0].Fails() != c.fails || count.Value() != 1 {
			t.Errorf("%s: got %v and %s cards", c.spec, got, &count)
		}
	}
}

func TestHAMiIsAbsentWithoutItsNodes(t *testing.T) {
	s, request := start(t, node("a", "")), sharing("web", 100, "nodeName: a")
	if s.Admit(request.Pod) != nil || s.Schedules("hami-scheduler") || !s.Schedules(corev1.DefaultSchedulerName) || !s.Fungible(request) {
		t.Error("HAMi acts")
	}
	if _, rule := refusal(t, s, sharing("web", 100, "")); rule.Filter != cause.NodesLackResources {
		t.Errorf("got %s", rule.Filter)
	}
}
