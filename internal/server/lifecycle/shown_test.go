package lifecycle

import (
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

func TestAnUninstallForetellsTheFateOfEachVolume(t *testing.T) {
	s := newStore(t, object{"claim": "data", "set": "db"})
	s.boundClaim("data-a-db-0")
	s.install("b", object{"existingClaim": "a-data"}).Want(http.StatusAccepted)
	s.Await("b", instance.Deployed)
	s.platform.Cluster.Apply(t, s.Name, `{apiVersion: v1, kind: Pod, metadata: {name: backup, annotations: {helm.sh/hook: post-install, sandbox.berth.sh/state: running}},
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
	same(t, map[string]string{"a-data": instance.FateShared, "data-a-db-0": instance.FateKept}, fates("a"))

	if err := s.platform.Cluster.Client.CoreV1().Pods(s.Name).Delete(t.Context(), "backup", *metav1.NewDeleteOptions(0)); err != nil {
		t.Fatal(err)
	}
	s.uninstallWithVolumes()
	same(t, map[string]string{"a-data": instance.FateShared}, fates("a"))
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
