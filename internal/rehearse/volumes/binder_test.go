package volumes_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse/apiserver"
	"github.com/berth-sh/berth/internal/rehearse/volumes"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

func TestSync(t *testing.T) {
	const cluster = `
- {apiVersion: v1, kind: Namespace, metadata: {name: team}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: a}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: a, volumeBindingMode: WaitForFirstConsumer}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: small}, spec: {storageClassName: tiny, accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, `
	for spec, want := range map[string]string{
		"storageClassName: fast":                     "bound",
		"storageClassName: local":                    "bound",
		"storageClassName: local, volumeName: disk":  "bound",
		"storageClassName: late":                     "waits",
		"storageClassName: refused":                  "reported elsewhere",
		"storageClassName: tiny":                     "reference/missing-volume",
		"storageClassName: tiny, volumeName: small":  string(cause.VolumeUnsuitable),
		"storageClassName: local, volumeName: other": string(cause.MissingVolume),
		"storageClassName: slow":                     string(cause.MissingStorageClass),
		"storageClassName: ''":                       string(cause.ProvisioningOff),
		"volumeMode: Filesystem":                     string(cause.NoDefaultStorageClass),
	} {
		var objects []*unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(cluster+spec+"}}"), &objects); err != nil {
			t.Fatal(err)
		}
		snap, err := snapshot.New("team", objects...)
		if err != nil {
			t.Fatal(err)
		}
		binder := volumes.Binder{API: apiserver.New(snap), Refused: func(ref cause.Ref) bool { return ref.Name == "refused" }, Claims: map[cause.Ref]*volumes.Claim{}}
		claim := binder.Get(cause.Ref{Kind: workload.ClaimKind, Namespace: "team", Name: "data"})
		if binder.Sync(claim, 1); stateOf(claim) != want {
			t.Errorf("%s: got %s, want %s", spec, stateOf(claim), want)
		}
	}
}

func stateOf(claim *volumes.Claim) string {
	switch {
	case claim.Bound:
		return "bound"
	case !claim.Stuck:
		return "waits"
	case len(claim.Cause) == 0:
		return "reported elsewhere"
	}
	if rule, simple := claim.Cause[0].Rule.(cause.Simple); simple {
		return string(rule)
	}
	return string(claim.Cause[0].Code())
}
