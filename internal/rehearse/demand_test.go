package rehearse_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/snapshot"
)

// wantOf measures a release on the emptied cluster, and returns it as it is read back from storage. It is nil if the release fails there.
func wantOf(t *testing.T, snap *snapshot.Snapshot, r rehearse.Release) (want *room.Want) {
	t.Helper()
	emptied, _ := run(t, snap, r).Emptied()
	if _, result := apply(t, emptied, r); len(cause.Failures(result.Causes)) == 0 {
		stored, err := json.Marshal(room.Measure(result.Demand(t.Context()), false))
		if err != nil || json.Unmarshal(stored, &want) != nil {
			t.Fatalf("%v in %s", err, stored)
		}
	}
	return want
}

func runs(t *testing.T, snap *snapshot.Snapshot, r rehearse.Release) bool {
	return len(cause.Failures(run(t, snap, r).Causes)) == 0
}

func mayFit(snap *snapshot.Snapshot, want *room.Want) bool {
	return room.MayFit(room.Cluster{Snapshot: snap, Namespace: "team"}, *want)
}

// Each release is measured while another takes all that it leaves of 12 CPUs, and then gets them back one by one.
func TestTheNumbersAgreeWithTheRehearsal(t *testing.T) {
	next := func(replicas, each int, spec string) rehearse.Release {
		return app{kind: "Deployment", name: "secret-project", replicas: replicas, milliCPU: each * 1000, image: 1, spec: spec}.theirs(t)
	}
	hooked := func(event release.HookEvent) rehearse.Release {
		r, job := cpus(2, 1).ours(t), with(queuedJob("", 2, ""), "cpu: 1", "cpu: 3")
		r.Hooks = []rehearse.Hook{{Object: manifests(t, job).Objects[0], Events: []release.HookEvent{event}}}
		return r
	}
	const recreate, stopsFirst = "strategy: {type: Recreate},", "strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 1}},"
	running, ordinals := cpus(3, 1).installed(t, "team", "big"), app{kind: "StatefulSet", name: "db", replicas: 3, milliCPU: 1000}
	larger, recreating := ordinals, cpus(3, 1)
	larger.milliCPU, recreating.spec = 2000, recreate
	for name, c := range map[string]struct {
		release rehearse.Release
		objects []string
		// has is what its pods have, and needs what must be free. The numbers may be content with less only for a loose one.
		has, needs int
		loose      bool
	}{
		"replicas":               {release: cpus(3, 2).ours(t), needs: 6},
		"two workloads":          {release: named("app", manifests(t, cpus(2, 2).manifest(), served("StatefulSet", 3).manifest())), needs: 7},
		"a Job takes turns":      {release: named("app", manifests(t, queuedJob("", 4, ""))), needs: 1},
		"a hook before":          {release: hooked(release.HookPreInstall), needs: 3},
		"a hook after":           {release: hooked(release.HookPostInstall), needs: 5},
		"a surge":                {release: next(3, 1, ""), objects: running, has: 3, needs: 1},
		"a surge that can wait":  {release: next(3, 1, stopsFirst), objects: running, has: 3},
		"recreated larger":       {release: next(3, 2, recreate), objects: recreating.installed(t, "team", "big"), has: 3, needs: 3},
		"surging to larger pods": {release: next(3, 2, ""), objects: running, has: 3, needs: 4, loose: true},
		"larger ordinals":        {release: larger.theirs(t), objects: ordinals.installed(t, "team", "big"), has: 3, needs: 3},
		"an autoscaler's least":  {release: named("app", manifests(t, served("Deployment", 1).manifest(), autoscaler("a", 4, 8))), needs: 4},
		"a RayCluster":           {release: named("app", manifests(t, ray("", "replicas: 2", 2))), objects: operators, needs: 5},
		"a RayJob":               {release: named("app", manifests(t, rayJob("entrypoint: run, shutdownAfterJobFinishes: true, submissionMode: HTTPMode", 2))), objects: operators, needs: 5},
		"a LeaderWorkerSet":      {release: named("app", manifests(t, lws("", 2, 2, 2))), objects: operators, needs: 6},
	} {
		for of, bounds := range map[string][]string{"quota": {node("big", 64), quota("requests.cpu: 12")}, "nodes": {node("big", 12)}} {
			t.Run(name+"/"+of, func(t *testing.T) {
				leaving := func(free int) *snapshot.Snapshot {
					return cluster(t, slices.Concat(bounds, c.objects, []string{runningPod("rival", "", 12-c.has-free)})...)
				}
				want := wantOf(t, leaving(0), c.release)
				if want == nil {
					t.Fatal("it cannot wait")
				}
				for free := max(0, c.needs-1); free <= c.needs; free++ {
					snap, enough := leaving(free), free == c.needs
					if ran, may := runs(t, snap, c.release), mayFit(snap, want); ran != enough || may != (enough || c.loose) {
						t.Errorf("with %d CPUs free it runs: %t, and may fit: %t\n%+v", free, ran, may, want)
					}
				}
			})
		}
	}
}

func TestWaitingForOtherThingsThanAmounts(t *testing.T) {
	port := func(manifest string) string {
		return strings.Replace(manifest, "name: main,", "name: main, ports: [{containerPort: 80, hostPort: 80}],", 1)
	}
	claim := `{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: theirs, namespace: other},
		spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}},
		status: {reservedFor: [{resource: pods, name: rival, uid: "1"}], allocation: {devices: {results: [{request: gpu, driver: example.com, pool: a, device: one}]}}}}`
	rival := with(runningPod("rival", "", 7), "nodeName: big", "nodeName: a", "name: rival", "name: rival, namespace: other")
	small, slice := with(rival, `"7"`, `"1"`), func(manifest string) string {
		return with(manifest, "resources: {", "resources: {limits: {nvidia.com/mig-1g.5gb: 1}, ")
	}
	for name, c := range map[string]struct {
		release rehearse.Release
		// stays is on the cluster besides node a, and goes is in the release's way.
		stays, goes []string
		short       string
	}{
		"a host port":   {named("app", manifests(t, port(cpus(1, 1).manifest()))), nil, []string{port(small)}, "1 hostPort:TCP/80"},
		"a pod's place": {cpus(1, 1).ours(t), []string{with(node("a", 8), "memory", `pods: "1", memory`)}, []string{small}, "1 pods"},
		"a slice":       {named("app", manifests(t, slice(cpus(1, 1).manifest()))), []string{with(node("a", 8), "memory", `nvidia.com/mig-1g.5gb: "1", memory`)}, []string{slice(small)}, "1 nvidia.com/mig-1g.5gb"},
		"devices":       {withDevices(t, "app", "team", 2), nil, []string{small, claim}, "1 gpu.deviceclass.resource.k8s.io/devices"},
		"a second node": {cpus(2, 2, fmt.Sprintf(apart, "web")).ours(t), []string{node("b", 8)}, []string{rival}, "1 cpu"},
		"every node":    {named("app", manifests(t, app{kind: "DaemonSet", name: "agent", milliCPU: 2000}.manifest())), []string{node("b", 8)}, []string{rival}, "1 cpu"},
	} {
		t.Run(name, func(t *testing.T) {
			beside := func(objects ...string) *snapshot.Snapshot {
				if len(c.stays) > 0 {
					return cluster(t, slices.Concat([]string{node("a", 8)}, c.stays, objects)...)
				}
				return twoDevicesCluster(t, objects...)
			}
			full := beside(c.goes...)
			want := wantOf(t, full, c.release)
			if want == nil || runs(t, full, c.release) || !mayFit(beside(), want) {
				t.Fatalf("it must wait, and then fit: %+v", want)
			}
			if short := room.Order(room.Cluster{Snapshot: full}, []room.Want{*want})[0].Short; len(short) != 1 || fmt.Sprint(&short[0].Amount, " ", short[0].Resource) != c.short {
				t.Errorf("got %+v, want %s", short, c.short)
			}
		})
	}
}

func TestWhatNeverFitsCannotWait(t *testing.T) {
	rival, surging := runningPod("rival", "", 4), cpus(1, 8)
	surging.image = 1
	for name, c := range map[string]struct {
		release rehearse.Release
		objects []string
	}{
		"replicas that never fit together": {cpus(3, 5).ours(t), nil},
		"beside its own old pod":           {surging.theirs(t), cpus(1, 8).installed(t, "team", "big")},
		"beside its own use of the quota":  {surging.theirs(t), append(cpus(1, 8).installed(t, "team", "big"), node("second", 8), quota("requests.cpu: 15"))},
		"beside a static pod":              {cpus(1, 12).ours(t), []string{controlledBy(runningPod("static", "", 1), "v1", "Node", "big")}},
	} {
		if want := wantOf(t, cluster(t, append(c.objects, node("big", 12), rival)...), c.release); want != nil {
			t.Errorf("%s: got %+v", name, want)
		}
	}
}

func TestAPodThatPreemptsMayFitAFullNode(t *testing.T) {
	class := `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}`
	snap, r := cluster(t, class, node("big", 4), runningPod("rival", "", 4)), cpus(1, 4, "priorityClassName: high,").ours(t)
	if want := wantOf(t, snap, r); !runs(t, snap, r) || !mayFit(snap, want) {
		t.Errorf("got %+v", want)
	}
}

func TestAQueuedWorkloadWantsOnlyQuota(t *testing.T) {
	for _, manifest := range []string{with(queuedJob(inQueue, 1, ""), "cpu: 1", "cpu: 2"), served("Deployment", 2).queued()} {
		snap := queueCase{objects: []string{clusterQueue("own", "4", 4), quota("requests.cpu: 4"), runningPod("rival", "", 4)}}.cluster(t)
		if want := wantOf(t, snap, named("app", manifests(t, manifest))); want == nil || len(want.Pods) > 0 || len(want.Quota) != 1 || want.Quota[0].Least != 2000 {
			t.Errorf("got %+v", want)
		}
	}
}

// An earlier request waits for all 8 CPUs, of which the release has 3.
func TestOnlyAnUpgradeThatGrowsIsHeldUp(t *testing.T) {
	for name, c := range map[string]struct {
		next app
		held bool
	}{
		"the same size": {app{replicas: 3, milliCPU: 1000, image: 1}, false},
		"smaller":       {app{replicas: 2, milliCPU: 1200}, false},
		"more replicas": {app{replicas: 4, milliCPU: 1000}, true},
		"larger pods":   {app{replicas: 3, milliCPU: 1200}, true},
	} {
		for code, bounds := range map[string][]string{"quota/behind-in-line": {node("a", 32), quota("requests.cpu: 8, secrets: 3")}, "schedule/behind-in-line": {node("a", 8)}} {
			c.next.kind, c.next.name = "Deployment", "secret-project"
			snap := cluster(t, slices.Concat(bounds, cpus(3, 1).installed(t, "team", "a"))...)
			gate := room.NewGate(room.Cluster{Snapshot: snap, Namespace: "team"}, []room.Want{*wantOf(t, snap, cpus(1, 8).ours(t))})
			causes := gate.Passes(room.Measure(run(t, snap, c.next.theirs(t)).Demand(t.Context()), true))
			if len(causes) > 1 || (len(causes) == 1) != c.held || c.held && (string(causes[0].Code()) != code || causes[0].Object.Name != c.next.name) {
				t.Errorf("%s, %s: got %+v", name, code, causes)
			}
		}
	}
}
