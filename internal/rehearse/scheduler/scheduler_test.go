package scheduler

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestForksSeeNoneOfEachOthersChanges(t *testing.T) {
	apart := cpus(1) + ", " + antiAffinity("web", "")
	parent := start(t, node("a", ""), node("b", ""))
	first := place(t, parent, Request{Pod: pod("first", apart)}, "a").Pod
	child := fork(parent)
	parent.Vacate(first)
	place(t, child, Request{Pod: pod("second", apart)}, "b")
	place(t, child, Request{Pod: pod("third", cpus(1))}, "")
	place(t, parent, Request{Pod: pod("fourth", cpus(4))}, "a")
	place(t, parent, Request{Pod: pod("fifth", cpus(4))}, "b")
	if got := namesOf(child.PodsOf("team")); !slices.Equal(got, []string{"first", "second"}) {
		t.Errorf("the fork has %v", got)
	}
	if got := New(parent.api.Snapshot()).PodsOf("team"); len(got) > 0 {
		t.Errorf("the snapshot has %v", namesOf(got))
	}
}

func TestQuestionsChangeNothing(t *testing.T) {
	s := start(t, node("a", ""), theirs("x", "a", cpus(2)))
	own, request := place(t, s, Request{Pod: pod("old", cpus(2))}, "a").Pod, Request{Pod: pod("new", cpus(2))}
	if fits, err := s.FitsWithout(request, []*corev1.Pod{own}); !fits || err != nil {
		t.Errorf("FitsWithout: %t, %v", fits, err)
	}
	place(t, s, request, "")
}

func TestNodesComeAndGo(t *testing.T) {
	parent := start(t, node("b", ""), node("c", ""), theirs("x", "c", cpus(4)))
	apart := cpus(1) + ", " + antiAffinity("web", "")
	place(t, parent, Request{Pod: pod("first", apart)}, "b")
	s := fork(parent)
	// The new node sorts first, and so moves every other.
	s.AddNode(decode[corev1.Node](node("a", "")))
	place(t, s, Request{Pod: pod("second", apart)}, "a")
	place(t, s, Request{Pod: pod("third", cpus(1))}, "")
	if got := namesOf(s.RemoveNode("b")); !slices.Equal(got, []string{"first"}) {
		t.Errorf("node b had %v", got)
	}
	s.AddNode(decode[corev1.Node](node("a", "unschedulable: true")))
	if nodes := s.Nodes(); len(nodes) != 2 || !nodes[0].Spec.Unschedulable || !slices.Equal(namesOf(s.PodsOf("team")), []string{"second"}) {
		t.Errorf("got nodes %v with pods %v", nodes, namesOf(s.PodsOf("team")))
	}
	if nodes := parent.Nodes(); nodes[0].Name != "b" || !slices.Equal(namesOf(parent.PodsOf("team")), []string{"first"}) || s.RemoveNode("b") != nil {
		t.Errorf("the parent has nodes %v with pods %v", nodes, namesOf(parent.PodsOf("team")))
	}
}

func TestStrategyChoosesAmongNodesThatFit(t *testing.T) {
	s := start(t, node("a", ""), node("b", ""), theirs("x", "a", cpus(2)))
	place(t, s.Fork(t.Context(), s.api, LeastAllocated), Request{Pod: pod("web", cpus(1))}, "b")
	place(t, s.Fork(t.Context(), s.api, MostAllocated), Request{Pod: pod("web", cpus(1))}, "a")
}

func TestPreemptionTakesTheFewestAndLeastImportant(t *testing.T) {
	s := start(t, node("a", ""), node("b", ""),
		theirs("high", "a", "priority: 5, "+cpus(4)), theirs("low", "b", "priority: 1, "+cpus(2)), theirs("spared", "b", "priority: 2, "+cpus(2)))
	place(t, s, Request{Pod: pod("equal", "priority: 1, "+cpus(2))}, "")
	place(t, s, Request{Pod: pod("polite", "priority: 9, preemptionPolicy: Never, "+cpus(2))}, "")
	victims := place(t, s, Request{Pod: pod("web", "priority: 9, "+cpus(2))}, "b").Victims
	if !slices.Equal(namesOf(victims), []string{"low"}) || len(s.PodsOf("other")) != 2 {
		t.Errorf("evicted %v, which leaves %v", namesOf(victims), namesOf(s.PodsOf("other")))
	}
}

func TestPreemptionEndsAntiAffinity(t *testing.T) {
	s := start(t, node("a", ""), theirs("x", "a", cpus(1)+", "+antiAffinity("web", "namespaces: [team]")), theirs("z", "a", cpus(1)))
	if victims := place(t, s, Request{Pod: pod("web", "priority: 9")}, "a").Victims; !slices.Equal(namesOf(victims), []string{"x"}) {
		t.Errorf("evicted %v", namesOf(victims))
	}
}

func TestAPluginIsBuiltOnlyWhenAPodNeedsIt(t *testing.T) {
	s := start(t, node("a", ""))
	place(t, s, Request{Pod: pod("web", cpus(1))}, "a")
	if got := slices.Sorted(maps.Keys(s.frameworks.plugins)); !slices.Equal(got, []string{"NodeResourcesFit", "NodeUnschedulable", "TaintToleration"}) {
		t.Errorf("built %v", got)
	}
}

// BenchmarkStartUp builds a framework with no filter, and with each of Kubernetes' alone.
func BenchmarkStartUp(b *testing.B) {
	ctx := start(b).ctx
	run := func(name string, set pluginSet) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := newFrameworks().with(ctx, set); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("none", 0)
	for i, p := range plugins {
		if p.build != nil {
			run(p.name, 1<<i)
		}
	}
}
