package rehearse_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
)

func named(name string, d rehearse.Release) rehearse.Release {
	d.Name, d.Applier = name, rehearse.Helm{}
	return d
}

func record(t *testing.T, name string, revision int, status common.Status) string {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	stored := release.Release{Name: name, Version: revision, ApplyMethod: "ssa", Info: &release.Info{Status: status}}
	if err := errors.Join(json.NewEncoder(zipper).Encode(stored), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.%s.v%d, labels: {owner: helm, name: %[1]s, version: "%[2]d", status: %s}},
		stringData: {release: "%s"}}`, name, revision, status, base64.StdEncoding.EncodeToString(packed.Bytes()))
}

func TestTheRecord(t *testing.T) {
	snap := cluster(t, record(t, "app", 1, common.StatusSuperseded), record(t, "app", 2, common.StatusDeployed), quota("secrets: 2"))
	d := named("app", manifests(t))
	expect(t, run(t, snap, d), "error quota/exceeded")
	d.Options.MaxHistory = 2
	expect(t, run(t, snap, d), "")
	d.RecordSize = 1 << 20
	expect(t, run(t, snap, d), "")
}

func TestARecordTooLargeForItsSecret(t *testing.T) {
	result := run(t, cluster(t), rehearse.Release{Name: "app", Namespace: "team", RecordSize: 3 << 20})
	if f := result.Causes[0]; f.Rule != cause.ReleaseTooLarge || f.Shortfalls[0].Needed.Value() != 3<<20 {
		t.Errorf("got %+v", f)
	}
}

func TestAMissingNamespaceIsOneFinding(t *testing.T) {
	snap := cluster(t, node("a", 8))
	d := named("app", manifests(t, app{kind: "Deployment", name: "web", replicas: 1}.manifest(), app{kind: "DaemonSet", name: "agent"}.manifest()))
	d.Namespace = "new"
	expect(t, run(t, snap, d), "error reference/missing-namespace")
	d.Options.CreateNamespace = true
	expect(t, run(t, snap, d), "")
}

func hook(t *testing.T, name string, weight int, event release.HookEvent, policies ...release.HookDeletePolicy) rehearse.Hook {
	object := manifests(t, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}`, name)).Objects[0]
	return rehearse.Hook{Object: object, Weight: weight, Events: []release.HookEvent{event}, DeletePolicies: policies}
}

func TestHooks(t *testing.T) {
	// The namespace's own kube-root-ca.crt takes one.
	snap := cluster(t, quota("configmaps: 2"))
	d := named("app", manifests(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}`))
	d.Hooks = []rehearse.Hook{hook(t, "a", 0, release.HookPreInstall, release.HookSucceeded), hook(t, "b", 0, release.HookPreUpgrade)}
	expect(t, run(t, snap, d), "")

	d.Hooks = append(d.Hooks, hook(t, "z", -1, release.HookPreInstall, release.HookSucceeded))
	result := run(t, snap, d)
	if expect(t, result, "error quota/exceeded"); result.Causes[0].Object.Name != "a" {
		t.Errorf("the lighter hook must go first, and stay until all have run: %+v", result.Causes[0])
	}
	d.Options.NoHooks = true
	expect(t, run(t, snap, d), "")
}

func TestARollbackRunsItsOwnHooksOnAPendingRelease(t *testing.T) {
	snap := cluster(t, record(t, "app", 1, common.StatusDeployed), record(t, "app", 2, common.StatusPendingUpgrade), quota("configmaps: 1"))
	d := rehearse.Release{Name: "app", Namespace: "team", RollbackTo: 1, Hooks: []rehearse.Hook{hook(t, "a", 0, release.HookPreUpgrade)}}
	expect(t, run(t, snap, d), "")
	d.Hooks = []rehearse.Hook{hook(t, "a", 0, release.HookPostRollback)}
	expect(t, run(t, snap, d), "error quota/exceeded")
}

func TestTheRecordGoesWhereTheDriverSays(t *testing.T) {
	d := named("app", manifests(t))
	for driver, want := range map[string]string{"secret": "error quota/exceeded", "configmap": "", "sql": "unchecked"} {
		d.Options.Driver = driver
		expect(t, run(t, cluster(t, quota("secrets: 0")), d), want)
	}
}

func TestOnlyHelmWaitsForAClaim(t *testing.T) {
	snap := cluster(t, `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: a, volumeBindingMode: WaitForFirstConsumer}`)
	d := manifests(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
		spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	expect(t, run(t, snap, d), "warning reference/unused-claim")
	expect(t, run(t, snap, named("app", d)), "error reference/unused-claim")
}
