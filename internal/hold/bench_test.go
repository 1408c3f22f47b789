package hold_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

const (
	benchNodes = 100
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {replicas: 2, selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: app, resources: {requests: {cpu: %d, memory: 1Gi}}}]}}}}`
)

// BenchmarkCheck is a check of plain manifests on 100 nodes of 16 CPUs. Each operation in flight holds a pod of
// 1 CPU, and a tenth of them are in the check's namespace. Where room is short, the holds are read one by one and seated.
func BenchmarkCheck(b *testing.B) {
	text := "{apiVersion: v1, kind: Namespace, metadata: {name: team}}\n---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: workspace}, spec: {hard: {requests.cpu: 999}}}\n"
	for i := range benchNodes {
		text += fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: n%d}, status: {allocatable: {cpu: 16, memory: 64Gi}}}\n", i)
	}
	cluster, err := snapshot.Parse("team", strings.NewReader("---\n"+text))
	must(b, err)
	for database, location := range map[string]func(testing.TB) string{"sqlite": dbtest.SQLiteFile, "postgres": dbtest.PostgresURL} {
		b.Run(database, func(b *testing.B) {
			f := newFixture(b, dbtest.Open(b, location(b)))
			b.Run("0-in-flight", func(b *testing.B) { f.benchmark(b, cluster, 1, "") })
			f.acceptMany(1000)
			b.Run("1000-in-flight", func(b *testing.B) { f.benchmark(b, cluster, 1, "") })
			b.Run("1000-in-flight-and-short", func(b *testing.B) { f.benchmark(b, cluster, 7, "schedule/race") })
		})
	}
}

func (f fixture) acceptMany(operations int) {
	must(f.t, f.DB.Tx(f.t.Context(), func(ctx context.Context) error {
		for i := range operations {
			name, namespace := fmt.Sprint("app", i), fmt.Sprint("other", i%10)
			if i%10 == 0 {
				namespace = "team"
			}
			f.accept(ctx, name, hold.Hold{Hold: held.Hold{
				Namespace: namespace, Release: name, Owners: []held.Owner{{Kind: "Deployment", Name: name, Role: held.Lasting}},
				Quota: held.Quota{cpuQuota: 1000, {Quota: "workspace", Resource: "requests.memory"}: 1 << 30, {Quota: "workspace", Resource: "pods"}: 1},
				Pods:  []held.Pods{{Node: fmt.Sprint("n", i%benchNodes), Placement: "{}", Count: 1, Each: held.Amounts{"cpu": 1000, "memory": 1 << 30, "pods": 1}}},
			}})
		}
		return nil
	}))
}

func (f fixture) benchmark(b *testing.B, cluster *snapshot.Snapshot, cpus int, want report.Code) {
	objects, err := check.ParseManifests("app.yaml", fmt.Appendf(nil, "---\n"+deployment, cpus))
	must(b, err)
	for b.Loop() {
		result, err := check.Run(b.Context(), check.Request{Namespace: "team", Manifests: objects, Cluster: cluster, InFlight: f.others()})
		must(b, err)
		if result.Report.Verdict != report.Runs || want != "" && result.Report.Findings[0].Code != want {
			b.Fatalf("%+v", result.Report)
		}
	}
}
