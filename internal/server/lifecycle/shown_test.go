package lifecycle

import (
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

func claimWith(name string, annotations object) object {
	return object{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": object{"name": name, "annotations": annotations},
		"spec": object{"accessModes": []string{"ReadWriteOnce"}, "resources": object{"requests": object{"storage": "1Gi"}}}}
}

func podWith(name, claim string, annotations object) object {
	return object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": name, "annotations": annotations}, "spec": object{
		"containers": []object{{"name": "main", "image": "example.com/app:1"}},
		"volumes":    []object{{"name": "data", "persistentVolumeClaim": object{"claimName": claim}}},
	}}
}

func TestAnUninstallForetellsTheFateOfEachVolume(t *testing.T) {
	s := newStore(t, object{"claim": "data", "set": "db", "extra": []object{
		podWith("backup", "data-a-db-0", object{"helm.sh/hook": "test"}),
		claimWith("cache", object{"helm.sh/hook": "pre-install"}),
		claimWith("notes", object{}), podWith("reader", "notes", object{"helm.sh/resource-policy": "keep"}),
	}})
	s.boundClaim("data-a-db-0")
	// A hook's claim has no mark until an operation has succeeded.
	unmarked := []byte(`{"metadata": {"annotations": {"berth.sh/release": null}}}`)
	if _, err := s.platform.Cluster.Client.CoreV1().PersistentVolumeClaims(s.Name).Patch(t.Context(), s.boundClaim("cache").Name, types.MergePatchType, unmarked, metav1.PatchOptions{}); err != nil {
		t.Fatal(err)
	}
	s.install("b", object{"existingClaim": "a-data"}).Want(http.StatusAccepted)
	s.Await("b", instance.Deployed)
	s.platform.Cluster.Apply(t, s.Name, `{apiVersion: v1, kind: Pod, metadata: {name: backup, annotations: {helm.sh/hook: test, sandbox.berth.sh/state: running}},
		spec: {containers: [{name: main, image: "backup:1"}], volumes: [{name: data, persistentVolumeClaim: {claimName: data-a-db-0}}]}}`)
	fates := func(name string) map[string]string {
		var listed db.List[instance.Volume]
		s.Do("GET /bindings/sandbox/volumes?uninstalling="+name, nil).Want(http.StatusOK).Into(&listed)
		found := map[string]string{}
		for _, volume := range listed.Items {
			found[volume.Name] = volume.Fate
		}
		return found
	}
	same(t, map[string]string{"a-data": instance.FateShared}, fates("b"))
	same(t, map[string]string{"a-data": instance.FateShared, "data-a-db-0": instance.FateKept, "cache": instance.FateKept, "notes": instance.FateShared}, fates("a"))

	s.uninstallWithVolumes()
	s.wantVolumes("a-data in-use", "notes in-use")
}

// Both states last only a moment, or need a cluster that refuses Helm's record, so the row is set by hand.
func TestAnInstanceWithoutARevision(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.deployed("model", nil)
		w.Do("POST /instances/model/extend", object{"lifetime": "1h"}).Want(http.StatusOK)
		soon := "GET /instances?expiresBefore=" + time.Now().Add(2*time.Hour).UTC().Format(time.RFC3339)
		w.Do(soon, nil).Want(http.StatusOK, "model")
		set := func(statement string) {
			if _, err := w.server.DB.Exec(t.Context(), statement); err != nil {
				t.Fatal(err)
			}
		}
		set(`UPDATE instances SET name = 'unwritten', revision = 0, status = 'failed'`)
		w.Do(soon, nil).Want(http.StatusOK).Without("unwritten")

		set(`UPDATE instances SET status = 'pending-install'`)
		set(`UPDATE operations SET state = 'running', finished_at = NULL`)
		w.Do("GET /instances/unwritten/diagnostics", nil).Want(http.StatusOK, `"verdict":"unknown"`, `"pods":[]`, `"events":[]`)
	})
}
