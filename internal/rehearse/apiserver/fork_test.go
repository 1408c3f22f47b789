package apiserver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/snapshot"
)

func TestForksSeeOnlyWhatCameBefore(t *testing.T) {
	snap := holding(t, team, "{kind: ConfigMap, metadata: {name: old}}")
	// With another snapshot, a fork takes another way to its state.
	for _, forkSnap := range []*snapshot.Snapshot{snap, new(*snap)} {
		create := func(server *apiserver.Server, name string) {
			expect(t, server.Apply(manifest(t, "{kind: ConfigMap, metadata: {name: "+name+"}}"), helm).Causes, nil)
		}
		names := func(server *apiserver.Server) (names []string) {
			for _, object := range server.List(snapshot.ConfigMap, "team") {
				names = append(names, object.GetName())
			}
			return slices.DeleteFunc(names, func(name string) bool { return name == "kube-root-ca.crt" })
		}
		parent := serve(snap, "team")
		create(parent, "before")
		fork := parent.Fork(forkSnap, "team")
		create(fork, "fork")
		create(parent, "parent")
		fork.Delete(snapshot.ConfigMap, "team", "old")
		parent.Delete(snapshot.ConfigMap, "team", "before")

		equal(t, []string{"old", "parent"}, names(parent))
		equal(t, []string{"before", "fork"}, names(fork))
		equal(t, []string{"before", "fork"}, names(fork.Fork(new(*snap), "team")))
	}
}

func TestForkAdmitsByItsOwnObjects(t *testing.T) {
	parent := serve(holding(t, team), "team")
	parent.CreatePod(replica(1))
	fork := parent.Fork(parent.Snapshot(), "team")
	for _, document := range []string{"{kind: PriorityClass, globalDefault: true}", "{kind: CustomResourceDefinition}", "{kind: Widget}"} {
		expect(t, fork.Apply(manifest(t, document), helm).Causes, nil)
	}
	inFork, _ := fork.CreatePod(replica(1))
	inParent, _ := parent.CreatePod(replica(1))
	equal(t, []string{"team", ""}, []string{inFork.Spec.PriorityClassName, inParent.Spec.PriorityClassName})
	equal(t, cause.UnknownKind, only(t, parent.Apply(manifest(t, "{kind: Widget}"), helm)).Rule)
}

func TestForkFollowsQuotaFromItsPresentUse(t *testing.T) {
	parent := serve(holding(t, team, cpuQuota), "team")
	gone, _ := parent.CreatePod(replica(3))
	parent.CreatePod(replica(1))
	parent.Delete(snapshot.Pod, "team", gone.Name)

	fork := parent.Fork(parent.Snapshot(), "team")
	fork.CreatePod(replica(2))
	equal(t, cpuUse(4, 0, 4, 1), parent.Quota("team"))
	parent.CreatePod(replica(3))
	equal(t, cpuUse(4, 1, 3, 3), fork.Quota("team"))
}

func TestForkCountsEarlierChangesAgainstANewlyKnownQuota(t *testing.T) {
	parent := serve(holding(t, "{kind: ServiceAccount, metadata: {name: default}}"), "team")
	parent.CreatePod(replica(3))
	expectGaps(t, parent, "ResourceQuota")

	fork := parent.Fork(holding(t, team, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 4}}, status: {used: {requests.cpu: 1}}}"), "team")
	expectGaps(t, fork)
	equal(t, cpuUse(4, 4, 4, 4), fork.Quota("team"))
}

func TestForkInASecondNamespace(t *testing.T) {
	const service = "{kind: Service, spec: {type: NodePort, ports: [{port: 80, nodePort: 30001}]}}"
	unplaced := replica(3)
	unplaced.Namespace = ""
	first := serve(holding(t, team, cpuQuota, "{kind: Namespace, metadata: {name: other}}"), "team")
	first.CreatePod(unplaced)
	expect(t, first.Apply(manifest(t, service), helm).Causes, nil)

	second := first.Fork(first.Snapshot(), "other")
	pod, _ := second.CreatePod(unplaced)
	equal(t, "other", pod.Namespace)
	equal(t, cpuUse(4, 3, 3, 3), second.Quota("team"))
	clash := only(t, second.Apply(manifest(t, service), helm))
	if clash.Rule != cause.NodePortInUse || clash.Object.Namespace != "other" || strings.Contains(fmt.Sprint(clash.Detail, clash.Related), "app") {
		t.Errorf("want a clash that does not name the other Service, got %+v", clash)
	}
}

func BenchmarkFork(b *testing.B) {
	server := serve(holding(b, team, "{kind: ResourceQuota, spec: {hard: {requests.cpu: 1T}}}"), "team")
	for range 1000 {
		server.CreatePod(replica(1))
	}
	for name, snap := range map[string]*snapshot.Snapshot{"same snapshot": server.Snapshot(), "other snapshot": new(*server.Snapshot())} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				server.Fork(snap, "team")
			}
		})
	}
}
