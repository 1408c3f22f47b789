package lifecycle

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestAnotherReplicaResumesTheSameRevision(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		client := w.platform.Cluster.Client
		// What a second rendering, or a second run of the hook, would change.
		identity := func() string {
			password, _ := client.CoreV1().Secrets(w.Name).Get(t.Context(), "db", metav1.GetOptions{})
			hook, _ := client.BatchV1().Jobs(w.Name).Get(t.Context(), "db-prepare", metav1.GetOptions{})
			return fmt.Sprint(password.Data, hook.UID)
		}
		w.Install("db", object{"state": "loading", "hookState": "done"}).Want(http.StatusAccepted)
		w.Until("db", func(i instance.Instance) bool {
			pods, _ := client.CoreV1().Pods(w.Name).List(t.Context(), metav1.ListOptions{LabelSelector: "app=db"})
			return len(pods.Items) == 1 && i.Operation.Progress != "applying the manifest"
		})
		before := identity()
		w.server.Stop()

		w.finishLoading("db")
		w.Workspace = w.replica()
		same(t, "The app says hello.\n", w.Await("db", instance.Deployed).Notes)
		same(t, before, identity())
		w.wantHistory("db", "deployed")
		same(t, true, strings.Contains(string(w.helm("list")), "app-1.0.0"))
		same(t, true, strings.Contains(string(w.helm("get", "hooks", "db")), "db-prepare"))
	})
}

func (w world) finishLoading(name string) {
	pods := w.platform.Cluster.Client.CoreV1().Pods(w.Name)
	sandboxtest.Eventually(w.t, func() error {
		found, err := pods.List(w.t.Context(), metav1.ListOptions{LabelSelector: "app=" + name})
		if err != nil {
			return err
		}
		if len(found.Items) != 1 {
			return fmt.Errorf("%d pods, want one", len(found.Items))
		}
		_, err = pods.Patch(w.t.Context(), found.Items[0].Name, types.MergePatchType,
			[]byte(`{"metadata":{"annotations":{"sandbox.berth.sh/state":"running"}}}`), metav1.PatchOptions{})
		return err
	})
}

func TestARevisionThatBerthGaveUpDoesNotBlockTheNext(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.Install("web", object{"state": "loading"}).Want(http.StatusAccepted)
		w.Until("web", func(i instance.Instance) bool { return strings.Contains(i.Operation.Progress, "web") })
		// The state in which an outage that outlasts the deadline leaves the database. The worker loses its lease.
		for _, statement := range []string{
			`UPDATE operations SET state = 'failed', finished_at = created_at`, `UPDATE instances SET status = 'failed', revision = 1`,
		} {
			if _, err := w.server.DB.Exec(t.Context(), statement); err != nil {
				t.Fatal(err)
			}
		}
		w.upgraded("web", nil, instance.Deployed)
		same(t, "1 hello true", w.running("web"))
	})
}

func TestAdoptingRecoversTheRevisionOfAForgottenOperation(t *testing.T) {
	w := onSQLite(t)
	w.Install("web", object{"state": "loading"}).Want(http.StatusAccepted)
	w.Until("web", func(i instance.Instance) bool { return strings.Contains(i.Operation.Progress, "web") })
	w.Do("POST /instances/web/forget", nil).Want(http.StatusNoContent)
	w.Do("POST /instances/web/adopt", object{"chart": "charts/typo"}).Want(http.StatusUnprocessableEntity, "body.chart")
	w.Do("POST /instances/web/adopt", object{"chart": servertest.App}).Want(http.StatusCreated, `"status":"failed"`, "forgotten")
	w.upgraded("web", nil, instance.Deployed)
}

func TestAnUninstallThatLeavesAnObjectFailsAndCanBeRepeated(t *testing.T) {
	w := onSQLite(t)
	w.deployed("web", nil)
	finalizers := func(list string) {
		patch := []byte(`{"metadata":{"finalizers":` + list + `}}`)
		if _, err := w.platform.Cluster.Client.CoreV1().Secrets(w.Name).Patch(t.Context(), "web", types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	finalizers(`["example.com/hold"]`)
	w.Do("DELETE /instances/web", nil).Want(http.StatusAccepted)
	w.Until("web", func(i instance.Instance) bool { return i.Operation.Progress == "waiting for Secret web to go" })
	repeater := w.As(w.With("Idempotency-Key", "again"))
	repeater.Do("DELETE /instances/web", nil).Want(http.StatusAccepted)
	w.Do("POST /instances/web/cancel", nil).Want(http.StatusAccepted)
	w.Await("web", instance.Failed)
	finalizers(`null`)
	w.Uninstall("web")
	same(t, nil, w.objects())

	w.deployed("web", nil)
	repeater.Do("DELETE /instances/web", nil).Want(http.StatusAccepted)
	w.Await("web", instance.Deployed)
}

func TestAReleaseThatHelmReinstalledClientSideIsFollowedAndCanBeStopped(t *testing.T) {
	w := onSQLite(t)
	w.deployed("web", nil)
	w.helmUninstall("web")
	w.helm("install", "web", "../servertest/app", "--set=size=7", "--server-side=false", "--wait")
	w.Do("POST /instances/web/stop", nil).Want(http.StatusAccepted, `"values":{"size":7}`)
	w.Await("web", instance.Stopped)
	w.Do("POST /instances/web/resume", nil).Want(http.StatusAccepted)
	w.Await("web", instance.Deployed)
	same(t, int32(1), w.deployment("web").Status.ReadyReplicas)
}

func TestAnUpgradeOfValuesDoesNotTakeARepublishedChart(t *testing.T) {
	w := onSQLite(t)
	w.deployed("web", nil)
	w.platform.Publish(fstest.MapFS{"Chart.yaml": {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")}})
	w.Do("PUT /instances/web", object{}).Want(http.StatusConflict, "published again")
	w.Do("PUT /instances/web", object{"version": "1.0.0"}).Want(http.StatusAccepted)
}

func TestAnOperationWithoutAJobGetsOne(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.Install("web", object{"state": "loading"}).Want(http.StatusAccepted)
		w.Until("web", func(i instance.Instance) bool { return strings.Contains(i.Operation.Progress, "web") })
		w.server.Stop()
		// As the migration leaves an operation that was in flight.
		if _, err := dbtest.Open(t, w.location).Exec(t.Context(), `UPDATE operations SET job = 0`); err != nil {
			t.Fatal(err)
		}
		w.finishLoading("web")
		w.Workspace = w.replica()
		w.Await("web", instance.Deployed)
		w.wantHistory("web", "deployed")
	})
}
