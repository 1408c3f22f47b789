package berth_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/berth-sh/berth"
)

func TestAClusterDescribesItsKinds(t *testing.T) {
	const definition = `
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`
	release := berth.Release{Name: "app", Namespace: "team", Chart: t.TempDir()}
	if err := os.CopyFS(release.Chart, fstest.MapFS{
		"Chart.yaml":          {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
		"templates/pool.yaml": {Data: []byte("{apiVersion: example.com/v1, kind: Pool, metadata: {name: a}, spec: {resources: {requests: {cpu: 5}}}}")},
	}); err != nil {
		t.Fatal(err)
	}
	on := berth.Cluster{Snapshot: []byte(cluster + definition)}
	on.Kinds = []byte("{group: example.com, versions: [v1], kind: Pool, plural: pools, podSets: [{resources: spec.resources}]}")
	if report, err := berth.Check(t.Context(), release, on); err != nil || report.Verdict != berth.Fails || report.Findings[0].Code != "quota/exceeded" {
		t.Errorf("got %+v, %v", report, err)
	}
	on.Kinds = []byte("kind: Pool")
	if _, err := berth.Check(t.Context(), release, on); err == nil || !strings.Contains(err.Error(), "Kinds: group, versions") {
		t.Errorf("got %v", err)
	}
}
