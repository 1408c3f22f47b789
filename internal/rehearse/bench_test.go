package rehearse_test

import (
	"fmt"
	"testing"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

const apart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %s}}}]}},`

// crowded has 30 pods of another namespace on each node, of which one has anti-affinity.
func crowded(b *testing.B, nodes int) *snapshot.Snapshot {
	pod := func(a app) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: other, labels: {app: theirs}}, spec: {%s}}`, a.podSpec())
	}
	patterns := parse(b, node("n", 8), pod(app{milliCPU: 100}), pod(app{milliCPU: 100, pod: fmt.Sprintf(apart, "loner")}))
	objects := parse(b, `{apiVersion: v1, kind: Namespace, metadata: {name: team}}`)
	for n := range nodes {
		node := patterns[0].DeepCopy()
		node.SetName(fmt.Sprint("n", n))
		objects = append(objects, node)
		for i := range 30 {
			pod := patterns[2-min(i, 1)].DeepCopy()
			pod.SetName(fmt.Sprint("p", n, "-", i))
			pod.Object["spec"].(map[string]any)["nodeName"] = node.GetName()
			objects = append(objects, pod)
		}
	}
	snap, err := snapshot.New("team", objects...)
	if err != nil {
		b.Fatal(err)
	}
	return snap
}

func BenchmarkRun(b *testing.B) {
	const spread = `topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}],`
	for _, nodes := range []int{4, 5000} {
		snap := crowded(b, nodes)
		for _, c := range []struct {
			name string
			app
		}{
			{"fits", app{kind: "Deployment", milliCPU: 1000}},
			{"fails", app{kind: "Deployment", milliCPU: 6000}},
			{"anti-affinity", app{kind: "Deployment", milliCPU: 1000, pod: fmt.Sprintf(apart, "web")}},
			{"spread", app{kind: "Deployment", milliCPU: 1000, pod: spread}},
			{"daemon", app{kind: "DaemonSet", milliCPU: 100}},
		} {
			c.app.name, c.replicas = "web", 3
			d := named("app", manifests(b, c.manifest()))
			b.Run(fmt.Sprintf("%s/%d-nodes", c.name, nodes), func(b *testing.B) {
				for b.Loop() {
					if _, result := apply(b, rehearse.NewWorld(snap), d); (result.Verdict() == report.Fails) != (c.name == "fails") {
						b.Fatal(result)
					}
				}
			})
		}
	}
}
