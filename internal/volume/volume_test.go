package volume_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/volume"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestGenerated(t *testing.T) {
	given := volume.GivenIn(map[string]any{"auth": map[string]any{"password": "MyOwnPassword1", "encoded": "U2VjcmV0T25lMjM0"}})
	got := given.Generated(map[string]string{
		"postgres-password": "onlylowercase",
		"erlang-cookie":     "x7Kq2LmP9vRt4WnZ",
		"instance":          "3f2504e0-4f89-41d3-9a0c-0305e82c3301",
		"given-password":    "MyOwnPassword1",
		"token":             "user:MyOwnPassword1",
		"decoded-password":  "SecretOne234",
		"hashed-password":   "$2a$10$N9qo8uLOickgx2ZMRZoMye",
		"host":              "chat-postgresql",
		"private-key":       "-----BEGIN PRIVATE KEY-----\nabc",
		"empty-password":    "",
	})
	if diff := cmp.Diff([]string{"erlang-cookie", "instance", "postgres-password"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStatefulSetsClaimsGoByTemplateNameAndOrdinal(t *testing.T) {
	set := volume.WorkloadOf(parse(t, `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2, ordinals: {start: 1},
  volumeClaimTemplates: [{metadata: {name: data}}, {metadata: {name: spare}}], template: {spec: {containers: [{volumeMounts: [{name: data}]}]}}}}`))
	for claim, want := range map[string][3]bool{
		"data-db-0": {true, true, false}, "data-db-2": {true, true, true}, "data-db-3": {true, true, false}, "spare-db-1": {true, false, true},
		"data-db-old-1": {}, "data-db--1": {}, "data-db-": {},
	} {
		if got := [3]bool{set.Makes(claim), set.Mounts(claim), set.Needs(claim)}; got != want {
			t.Errorf("%s: makes, mounts and needs are %v", claim, got)
		}
	}
}

func TestPodsAreFoundInACustomResource(t *testing.T) {
	ray := volume.WorkloadOf(parse(t, `{apiVersion: ray.io/v1, kind: RayCluster, spec: {workerGroupSpecs: [{template: {spec: {
  containers: [{volumeMounts: [{name: models}]}], volumes: [{name: models, persistentVolumeClaim: {claimName: weights}}]}}}]}}`))
	if !ray.Mounts("weights") || ray.Mounts("models") {
		t.Error("the workers' claim was not told from their volume")
	}
}

func TestALoopOfOwnersEnds(t *testing.T) {
	loop := parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, ownerReferences: [{kind: ConfigMap, name: a}]}}`)
	find := volume.Lookup(func(metav1.OwnerReference) *unstructured.Unstructured { return loop })
	if find.ReleaseOf(loop) != "" || !find.Stays(loop) {
		t.Error("an object that owns itself has no release, and stays")
	}
}
