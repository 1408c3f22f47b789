package rehearse_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

// failer is what testing and rapid have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(t failer, documents ...string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			t.Fatalf("%v in %s", err, document)
		}
		objects = append(objects, object)
	}
	return objects
}

// cluster is a complete snapshot with the namespaces team and other.
func cluster(t failer, documents ...string) *snapshot.Snapshot {
	t.Helper()
	namespaces := []string{`{apiVersion: v1, kind: Namespace, metadata: {name: team}}`, `{apiVersion: v1, kind: Namespace, metadata: {name: other}}`}
	snap, err := snapshot.New("team", parse(t, append(namespaces, documents...)...)...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return snap
}

// manifests is a release without a name, which may change whatever exists.
func manifests(t failer, documents ...string) rehearse.Release {
	t.Helper()
	d := rehearse.Release{Namespace: "team", Applier: rehearse.Kubectl{}}
	for _, object := range parse(t, documents...) {
		d.Objects = append(d.Objects, rehearse.Object{Unstructured: object, File: "app.yaml"})
	}
	return d
}

func node(name string, cpu int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {allocatable: {cpu: "%d", memory: 64Gi}}}`, name, cpu)
}

func quota(hard string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: workspace}, spec: {hard: {%s}}}`, hard)
}

// app is a workload whose pods request only CPU.
type app struct {
	kind, name                string
	replicas, milliCPU, image int
	// spec and pod are further entries, each followed by a comma.
	spec, pod string
}

func (a app) podSpec() string {
	return fmt.Sprintf(`%s containers: [{name: main, image: "app:%d", resources: {requests: {cpu: %dm}}}]`, a.pod, a.image, a.milliCPU)
}

func (a app) as(kind, metadata string) string {
	replicas := fmt.Sprintf("replicas: %d,", a.replicas)
	if kind == "DaemonSet" {
		replicas = ""
	}
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {%s}, spec: {%s %s selector: {matchLabels: {app: %s}},
		template: {metadata: {labels: {app: %[5]s}}, spec: {%s}}}}`, kind, metadata, replicas, a.spec, a.name, a.podSpec())
}

func (a app) manifest() string { return a.as(a.kind, "name: "+a.name) }

// running is the workload as a cluster holds it, with its pods dealt out over the nodes.
func (a app) running(nodes ...string) []string {
	owned := func(kind, name string) string {
		return fmt.Sprintf("ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %[2]s, controller: true}]", kind, name)
	}
	objects, owner := []string{a.manifest()}, owned(a.kind, a.name)
	if a.kind == "Deployment" {
		a.spec = ""
		desired := fmt.Sprintf(`annotations: {deployment.kubernetes.io/desired-replicas: "%d"}`, a.replicas)
		objects, owner = append(objects, a.as("ReplicaSet", fmt.Sprintf("name: %s-old, %s, %s", a.name, desired, owner))), owned("ReplicaSet", a.name+"-old")
	}
	for i := range a.replicas {
		objects = append(objects, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {app: %[1]s}, %[3]s}, spec: {nodeName: %s, %s}}`,
			a.name, i, owner, nodes[i%len(nodes)], a.podSpec()))
	}
	return objects
}

func run(t *testing.T, snap *snapshot.Snapshot, d rehearse.Release) *rehearse.Result {
	t.Helper()
	_, result := apply(t, rehearse.NewWorld(snap), d)
	return result
}

func apply(t testing.TB, world rehearse.World, d rehearse.Release) (rehearse.World, *rehearse.Result) {
	t.Helper()
	after, result, err := world.Apply(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	return after, result
}

// expect compares the errors and warnings, written as "error quota/exceeded", and wants nothing unchecked.
func expect(t *testing.T, result *rehearse.Result, want string) {
	t.Helper()
	var got []string
	for _, f := range result.Causes {
		if f.Severity() != report.Note {
			got = append(got, fmt.Sprint(f.Severity(), " ", f.Code()))
		}
	}
	for range result.Unchecked() {
		got = append(got, "unchecked")
	}
	slices.Sort(got)
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q\n%+v\n%+v", got, want, result.Causes, result.Unchecked())
	}
}
