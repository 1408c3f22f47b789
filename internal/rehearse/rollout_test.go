package rehearse_test

import (
	"math"
	"slices"
	"testing"
)

func TestRollouts(t *testing.T) {
	const (
		noSurge    = "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}},"
		daemonPlus = "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},"
		hostPort   = "initContainers: [{name: proxy, image: proxy, restartPolicy: Always, resources: {requests: {cpu: 0}}, ports: [{containerPort: 80, hostPort: 80}]}],"
	)
	web := func(replicas, milliCPU, image int, spec string) app {
		return app{kind: "Deployment", name: "web", replicas: replicas, milliCPU: milliCPU, image: image, spec: spec}
	}
	as := func(kind string, a app, pod string) app { a.kind, a.pod = kind, pod; return a }
	for name, c := range map[string]struct {
		before, after    app
		hard, want, peak string
	}{
		"surge needs one more pod":              {web(3, 1000, 1, ""), web(3, 1000, 2, ""), "3", "error quota/rollout-blocked", "3"},
		"room for the surge":                    {web(3, 1000, 1, ""), web(3, 1000, 2, ""), "9", "", "4"},
		"four replicas may lose one":            {web(4, 1000, 1, ""), web(4, 1000, 2, ""), "4", "", "4"},
		"no surge":                              {web(3, 1000, 1, ""), web(3, 1000, 2, noSurge), "3", "", "3"},
		"unchanged":                             {web(3, 1000, 1, ""), web(3, 1000, 1, ""), "3", "", "3"},
		"larger pods are no deadlock":           {web(2, 1000, 1, ""), web(2, 2000, 2, ""), "3", "error quota/exceeded", "2"},
		"fewer replicas make room first":        {web(3, 1000, 1, ""), web(2, 1000, 2, ""), "3", "", "3"},
		"more replicas grow the old set first":  {web(2, 1000, 1, ""), web(3, 500, 2, ""), "2", "error quota/rollout-blocked", "2"},
		"paused":                                {web(1, 1000, 1, ""), web(1, 9000, 2, "paused: true,"), "1", "warning upgrade/not-rolled-out", "1"},
		"a StatefulSet stops a pod first":       {as("StatefulSet", web(3, 1000, 1, ""), ""), as("StatefulSet", web(3, 1000, 2, ""), ""), "3", "", "3"},
		"a StatefulSet grows before it shrinks": {as("StatefulSet", web(2, 1000, 1, ""), ""), as("StatefulSet", web(3, 500, 2, ""), ""), "2", "error quota/rollout-blocked", "2"},
		"a partition spares old pods": {
			as("StatefulSet", web(3, 1000, 1, ""), ""), as("StatefulSet", web(3, 2000, 2, "updateStrategy: {rollingUpdate: {partition: 2}},"), ""),
			"4", "warning upgrade/not-rolled-out", "4",
		},
		"a DaemonSet stops a pod first": {as("DaemonSet", web(2, 1000, 1, ""), hostPort), as("DaemonSet", web(2, 1000, 2, ""), hostPort), "2", "", "2"},
		"a surging DaemonSet meets its own port": {
			as("DaemonSet", web(2, 1000, 1, daemonPlus), hostPort), as("DaemonSet", web(2, 1000, 2, daemonPlus), hostPort),
			"9", "error schedule/rollout-blocked", "3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			snap := cluster(t, append(c.before.running("a", "b"), node("a", 16), node("b", 16), quota("requests.cpu: "+c.hard))...)
			result := run(t, snap, manifests(t, c.after.manifest()))
			expect(t, result, c.want)
			if peak := result.Quota[0].Peak.String(); peak != c.peak {
				t.Errorf("the peak is %s, want %s", peak, c.peak)
			}
		})
	}
}

func TestOldPodsThatTheSnapshotLacksCauseNoError(t *testing.T) {
	web := app{kind: "Deployment", name: "web", replicas: 2, milliCPU: 1000}
	live := web.manifest()[:len(web.manifest())-1] + ", status: {replicas: 2}}"
	full := `{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 2}}, status: {used: {requests.cpu: 2}}}`
	expect(t, run(t, cluster(t, live, full, node("a", 8)), manifests(t, web.manifest())), "unchecked, warning quota/exceeded")
}

func TestAbsurdReplicas(t *testing.T) {
	vast := `{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: "100", pods: "10000"}}}`
	for name, c := range map[string]struct {
		kind     string
		replicas int
		cluster  []string
		want     string
	}{
		"on a small node":               {"Deployment", math.MaxInt32, []string{node("a", 8)}, "error schedule/resources"},
		"in order":                      {"StatefulSet", math.MaxInt32, []string{node("a", 8)}, "error schedule/resources"},
		"under a small quota":           {"Deployment", math.MaxInt32, []string{node("a", 8), quota("pods: 5")}, "error quota/exceeded"},
		"under a large quota":           {"Deployment", 5000, []string{vast, quota("pods: 4000")}, "error quota/exceeded"},
		"on a large node":               {"Deployment", 20000, []string{vast}, "error schedule/resources"},
		"more than Berth plays, but ok": {"Deployment", 5000, []string{vast}, "unchecked"},
	} {
		t.Run(name, func(t *testing.T) {
			web := app{kind: c.kind, name: "web", replicas: c.replicas, milliCPU: 1}
			expect(t, run(t, cluster(t, c.cluster...), manifests(t, web.manifest())), c.want)
		})
	}
}

func TestTheNodeOnWhichADaemonSetRollsFirstIsLeftToChance(t *testing.T) {
	// Node a is out of pods until web has moved to b, and b has room for a second daemon only until then.
	const a = `{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: "8", memory: 64Gi, pods: "2"}}}`
	daemons := app{kind: "DaemonSet", name: "agent", replicas: 2, milliCPU: 1500, spec: "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},"}
	web := app{kind: "Deployment", name: "web", replicas: 1, milliCPU: 500}
	snap := cluster(t, slices.Concat([]string{a, node("b", 3)}, daemons.running("a", "b"), web.running("a"))...)
	daemons.image, web.image = 1, 1
	expect(t, run(t, snap, manifests(t, daemons.manifest(), web.manifest())), "warning schedule/race")

	daemons.milliCPU = 1600
	expect(t, run(t, snap, manifests(t, daemons.manifest(), web.manifest())), "error schedule/rollout-blocked")
}
