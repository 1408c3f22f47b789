package rehearse_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
)

func web(t *testing.T, name, namespace string, milliCPU int) rehearse.Release {
	r := named(name, manifests(t, app{kind: "Deployment", name: name, replicas: 1, milliCPU: milliCPU}.manifest()))
	r.Namespace = namespace
	return r
}

func TestReleasesShareAWorldAndEachHasItsOwnResult(t *testing.T) {
	start := rehearse.NewWorld(cluster(t, node("a", 5), quota("requests.cpu: 3")))
	first, result := apply(t, start, web(t, "first", "team", 2000))
	expect(t, result, "")

	_, result = apply(t, first, web(t, "second", "team", 2000))
	if expect(t, result, "error quota/exceeded"); result.Causes[0].Object.Name != "second" || !result.Causes[0].Transient || result.Quota[0].Before.String() != "2" {
		t.Errorf("got %+v and %+v", result.Causes[0], result.Quota)
	}

	// The quota is the first namespace's alone, and the node is everyone's.
	both, result := apply(t, first, web(t, "second", "other", 3000))
	if expect(t, result, ""); len(result.Placements) != 1 || len(result.Quota) != 0 {
		t.Errorf("got %+v and %+v", result.Placements, result.Quota)
	}
	_, result = apply(t, both, web(t, "third", "team", 1000))
	expect(t, result, "error schedule/resources")

	// Earlier worlds are as they were.
	_, result = apply(t, first, web(t, "third", "team", 1000))
	expect(t, result, "")
	_, result = apply(t, start, web(t, "second", "team", 3000))
	expect(t, result, "")

	if _, _, err := first.Apply(t.Context(), web(t, "first", "team", 1)); err == nil {
		t.Error("a release was applied over itself, with no history of that")
	}
}

func TestWhereEarlierReleasesLandIsLeftToChanceToo(t *testing.T) {
	// Spread, the earlier pods leave room for two of the three. Packed, they leave room for all.
	start := rehearse.NewWorld(cluster(t, node("a", 4), node("b", 4)))
	earlier := named("earlier", manifests(t, app{kind: "Deployment", name: "earlier", replicas: 2, milliCPU: 1000}.manifest()))
	later := func(milliCPU int) rehearse.Release {
		return named("later", manifests(t,
			app{kind: "Deployment", name: "a", replicas: 2, milliCPU: 2000}.manifest(), app{kind: "Deployment", name: "b", replicas: 1, milliCPU: milliCPU}.manifest()))
	}
	applied, _ := apply(t, start, earlier)
	unchanged, _ := applied.WithoutNode("c")
	for name, world := range map[string]rehearse.World{"applied": applied, "a step further back": unchanged} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				_, result := apply(t, world, later(2000))
				expect(t, result, "warning schedule/race")
				_, result = apply(t, world, later(2500))
				expect(t, result, "error schedule/resources")
			}
		})
	}
}

func TestNodesComeAndGo(t *testing.T) {
	start := rehearse.NewWorld(cluster(t, node("a", 1), quota("requests.cpu: 4")))
	large, err := snapshot.As[corev1.Node](parse(t, `{apiVersion: v1, kind: Node, metadata: {name: b}, status: {allocatable: {cpu: "4", pods: "9"}}}`)[0])
	if err != nil {
		t.Fatal(err)
	}
	grown, result := apply(t, start.WithNode(large), web(t, "first", "team", 4000))
	if expect(t, result, ""); result.Placements[0].Node != "b" {
		t.Errorf("got %+v", result.Placements)
	}
	_, result = apply(t, start, web(t, "first", "team", 4000))
	expect(t, result, "error schedule/resources")

	shrunk, evicted := grown.WithoutNode("b")
	if len(evicted) != 1 {
		t.Fatalf("evicted %v", evicted)
	}
	_, result = apply(t, shrunk, web(t, "second", "team", 1000))
	expect(t, result, "")
	_, result = apply(t, grown, web(t, "second", "team", 1000))
	expect(t, result, "error quota/exceeded")
}

func TestAVolumeServesOneRelease(t *testing.T) {
	world := rehearse.NewWorld(cluster(t,
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /a}}}`))
	claiming := func(name string) rehearse.Release {
		return named(name, manifests(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: `+name+`},
			spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`))
	}
	taken, result := apply(t, world, claiming("first"))
	expect(t, result, "")
	_, result = apply(t, taken, claiming("second"))
	expect(t, result, "error reference/missing-volume")
	_, result = apply(t, world, claiming("second"))
	expect(t, result, "")
}
