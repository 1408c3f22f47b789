package scheduler

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/snapshot"
)

func TestEachFilterHasItsCause(t *testing.T) {
	const (
		port   = `containers: [{name: main, ports: [{containerPort: 80, hostPort: 80, protocol: TCP}]}]`
		taint  = `taints: [{key: gpu, effect: NoSchedule}]`
		disk   = `volumes: [{name: d, gcePersistentDisk: {pdName: d}}]`
		spread = `topologySpreadConstraints: [{maxSkew: 1, topologyKey: host, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]`
		byName = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [b]}]}]}}}`
		anti   = "spec.affinity.podAntiAffinity"
		cpu    = "spec.containers[0].resources.requests[cpu]"
	)
	a := node("a", "")
	for name, c := range map[string]struct {
		cluster []string
		spec    string
		// sibling first places another pod of the workload on node a.
		sibling   bool
		filter    cause.Simple
		field     string
		transient bool
	}{
		"no node":                     {filter: cause.ClusterHasNoNode},
		"selector":                    {cluster: []string{a}, spec: `nodeSelector: {host: b}`, filter: cause.NodesNotSelected, field: "spec.nodeSelector[host]"},
		"affinity to a missing node":  {cluster: []string{a}, spec: byName, filter: cause.NodesNotSelected, field: "spec.affinity.nodeAffinity"},
		"cordon":                      {cluster: []string{node("a", "unschedulable: true")}, filter: cause.NodesCordoned},
		"the last filter decides":     {cluster: []string{node("a", "unschedulable: true"), node("b", taint)}, filter: cause.NodesTainted, field: "spec.tolerations"},
		"another's port":              {cluster: []string{a, theirs("x", "a", port)}, spec: port, filter: cause.HostPortTaken, field: "spec.containers[0].ports[0].hostPort", transient: true},
		"its own port":                {cluster: []string{a, theirs("x", "a", cpus(1))}, spec: port, sibling: true, filter: cause.HostPortTaken, field: "spec.containers[0].ports[0].hostPort"},
		"too large":                   {cluster: []string{a, theirs("x", "a", cpus(1))}, spec: cpus(5), filter: cause.NodesLackResources, field: cpu},
		"others hold the room":        {cluster: []string{a, theirs("x", "a", cpus(1))}, spec: cpus(2), sibling: true, filter: cause.NodesLackResources, field: cpu, transient: true},
		"its own pods hold the room":  {cluster: []string{a, theirs("x", "a", cpus(1))}, spec: cpus(3), sibling: true, filter: cause.NodesLackResources, field: cpu},
		"a disk in use":               {cluster: []string{a}, spec: disk, sibling: true, filter: cause.VolumeInUse, field: "spec.volumes"},
		"spread":                      {cluster: []string{a, node("b", taint)}, spec: spread, sibling: true, filter: cause.TopologySpreadUnmet, field: "spec.topologySpreadConstraints"},
		"anti-affinity to a sibling":  {cluster: []string{a}, spec: antiAffinity("web", ""), sibling: true, filter: cause.PodAffinityUnmet, field: anti},
		"anti-affinity to others":     {cluster: []string{a, theirs("x", "a", cpus(1))}, spec: antiAffinity("theirs", "namespaceSelector: {matchLabels: {tier: batch}}"), filter: cause.PodAffinityUnmet, field: anti, transient: true},
		"anti-affinity of other pods": {cluster: []string{a, theirs("x", "a", cpus(1)+", "+antiAffinity("web", "namespaces: [team]"))}, filter: cause.PodAffinityUnmet, field: anti, transient: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, c.cluster...)
			var placed []*corev1.Pod
			if c.sibling {
				placed = append(placed, place(t, s, Request{Pod: pod("sibling", c.spec)}, "a").Pod)
			}
			got, rule := refusal(t, s, Request{Pod: pod("web", c.spec)}, placed...)
			if field := append(got.Fields, "")[0]; rule.Filter != c.filter || field != c.field || got.Transient != c.transient {
				t.Errorf("got %s at %q, transient: %t", rule.Filter, field, got.Transient)
			}
		})
	}
}

func TestShortfallIsOnTheClosestNode(t *testing.T) {
	s := start(t, node("a", ""), node("b", ""), node("c", "taints: [{key: gpu, effect: NoSchedule}]"), theirs("x", "a", cpus(3)), theirs("z", "b", cpus(2)))
	got, rule := refusal(t, s, Request{Pod: pod("web", cpus(3))})
	q := resource.MustParse
	for _, diff := range []string{
		cmp.Diff([]cause.Shortfall{{Holder: cause.Ref{Kind: snapshot.Node, Name: "b"}, Resource: "cpu", Needed: q("3"), Free: q("2")}}, got.Shortfalls),
		cmp.Diff([]cause.Scarcity{{Resource: "cpu", Each: q("3"), Fitting: q("2"), Allocatable: q("4"), Free: q("2"), Outside: q("2")}}, rule.Scarce),
		cmp.Diff(map[cause.NodeRefusal]int{{Filter: cause.NodesLackResources, Detail: "Insufficient cpu"}: 2, {Filter: cause.NodesTainted, Detail: "gpu:NoSchedule"}: 1}, rule.Refusals),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
}

func TestExplainIfEmptyAsksOnlyForLabelsAndSize(t *testing.T) {
	s := start(t, node("a", "taints: [{key: gpu, effect: NoSchedule}]"), theirs("x", "a", cpus(4)))
	if got, err := s.ExplainIfEmpty(pod("web", cpus(4))); got != nil || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := s.ExplainIfEmpty(pod("web", cpus(5))); err != nil || got.Code() != "schedule/resources" || !got.Rule.(cause.Unschedulable).IfEmpty {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestKubeletRunsOnlyItsOwnFilters(t *testing.T) {
	s := start(t, node("a", "unschedulable: true"))
	first, second := pod("first", "nodeName: a, "+cpus(3)), pod("second", "nodeName: a, "+cpus(3))
	s.Occupy(first)
	if got, err := s.KubeletRefusal(first); got != nil || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	s.Occupy(second)
	if got, err := s.KubeletRefusal(second); err != nil || got == nil || got.Rule != cause.KubeletRefuses || got.Related.Name != "a" {
		t.Errorf("got %v, %v", got, err)
	}
}
