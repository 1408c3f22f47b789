//go:build unix

package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// snapshotOf records a namespace of the sandbox.
func snapshotOf(b *testing.B, namespace string) string {
	text, err := command(b, *berth, "snapshot", "-n", namespace).Output()
	must(b, err)
	return write(b, filepath.Join(b.TempDir(), "cluster.yaml"), string(text))
}

func helmTemplate(b *testing.B, dir string) work {
	return program(b, passes, "helm", "template", "app", dir)
}

func BenchmarkSnapshotFile(b *testing.B) {
	namespace := sandboxtest.Shared(b).Namespace(b)
	file := snapshotOf(b, namespace)
	eachChart(b, func(b *testing.B, dir string) float64 {
		costs := compare(program(b, answers, *berth, "check", "app", dir, "-n", namespace, "--snapshot", file), helmTemplate(b, dir))
		return report(b, costs[0], costs[1])
	})
}

func BenchmarkLiveCluster(b *testing.B) {
	namespace := sandboxtest.Shared(b).Namespace(b)
	const dryRun = `helm template app "$1" -n "$2" | kubectl apply -n "$2" --dry-run=server -f -`
	eachChart(b, func(b *testing.B, dir string) float64 {
		costs := compare(program(b, answers, *berth, "check", "app", dir, "-n", namespace), program(b, answers, "sh", "-c", dryRun, "sh", dir, namespace))
		return report(b, costs[0], costs[1])
	})
}

// BenchmarkFailingCheck checks each chart in an empty namespace, and in one whose quota is too small for it.
func BenchmarkFailingCheck(b *testing.B) {
	cluster := sandboxtest.Shared(b)
	roomy, tight := cluster.Namespace(b), cluster.Namespace(b)
	cluster.Apply(b, tight, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: small}, spec: {hard: {requests.cpu: 40m}}}`)
	files := map[string]string{roomy: snapshotOf(b, roomy), tight: snapshotOf(b, tight)}
	eachChart(b, func(b *testing.B, dir string) float64 {
		check := func(namespace string) []string {
			return []string{*berth, "check", "app", dir, "-n", namespace, "--snapshot", files[namespace]}
		}
		if command(b, check(roomy)...).Run() != nil || command(b, check(tight)...).Run() == nil {
			b.Skip("the quota does not decide whether it runs")
		}
		costs := compare(program(b, fails, check(tight)...), program(b, passes, check(roomy)...))
		return report(b, costs[0], costs[1])
	})
}

const scalable = `{{- range until (int .Values.objects) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-{{ . }}}
spec:
  replicas: {{ $.Values.replicas }}
  selector: {matchLabels: {app: app-{{ . }}}}
  template:
    metadata: {labels: {app: app-{{ . }}}}
    spec:
      containers: [{name: app, image: "example.com/app:1", resources: {requests: {cpu: 10m}}}]
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {{ toJson .Values.settings }}
`

type size struct{ objects, values, replicas, nodes int }

// check writes a chart, values and a snapshot of that size. Each node has ten pods.
func (s size) check(b *testing.B) work {
	dir := b.TempDir()
	write(b, filepath.Join(dir, "chart", "Chart.yaml"), "apiVersion: v2\nname: app\nversion: 1.0.0\n")
	write(b, filepath.Join(dir, "chart", "templates", "app.yaml"), scalable)
	var values, cluster strings.Builder
	fmt.Fprintf(&values, "objects: %d\nreplicas: %d\nsettings:\n", s.objects, s.replicas)
	for i := range s.values {
		fmt.Fprintf(&values, "  key-%d: value-%[1]d\n", i)
	}
	cluster.WriteString("apiVersion: v1\nkind: Namespace\nmetadata: {name: team}\n")
	for i := range s.nodes {
		fmt.Fprintf(&cluster, "---\n%s", asYAML(b, generatedNode(i)))
		for j := range 10 {
			fmt.Fprintf(&cluster, "---\n%s", asYAML(b, generatedPod(j*s.nodes+i, s.nodes)))
		}
	}
	return program(b, passes, *berth, "check", "app", filepath.Join(dir, "chart"), "-n", "team",
		"-f", write(b, filepath.Join(dir, "values.yaml"), values.String()),
		"--snapshot", write(b, filepath.Join(dir, "cluster.yaml"), cluster.String()))
}

// BenchmarkTenTimes starts from sizes at which the work, and not the program's start, takes most of the time.
func BenchmarkTenTimes(b *testing.B) {
	for _, row := range []struct {
		name         string
		small, large size
	}{
		{"objects", size{100, 1, 1, 20}, size{1000, 1, 1, 20}},
		{"values", size{1, 3000, 1, 20}, size{1, 30000, 1, 20}},
		{"replicas", size{1, 1, 150, 20}, size{1, 1, 1500, 20}},
		{"snapshot", size{1, 1, 1, 50}, size{1, 1, 1, 500}},
	} {
		b.Run(row.name, func(b *testing.B) {
			costs := compare(row.large.check(b), row.small.check(b))
			report(b, costs[0], costs[1])
			b.ReportMetric(float64(costs[0].memory)/float64(costs[1].memory), "ratio-memory")
		})
	}
}
