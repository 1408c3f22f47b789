package lifecycle

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

const appChart = "../servertest/app"

// reaches waits for a status that Berth comes to by itself, with no request to prompt it.
func (w world) reaches(name string, status instance.Status, revision int) (current instance.Instance) {
	w.t.Helper()
	w.Until(name, func(i instance.Instance) bool {
		current = i
		return !i.Busy() && i.Status == status && i.Revision == revision
	})
	return current
}

// killHelm leaves a revision pending, as a Helm program does that is killed while it waits.
func (w world) killHelm(name string, revision int) {
	w.t.Helper()
	helm := exec.Command("helm", "upgrade", "--install", name, appChart, "--set=state=loading", "--wait", "--kubeconfig", w.platform.Cluster.Kubeconfig(), "--namespace", w.Name)
	if err := helm.Start(); err != nil {
		w.t.Fatal(err)
	}
	defer func() { _, _ = helm.Process.Kill(), helm.Wait() }()
	sandboxtest.Eventually(w.t, func() error {
		if _, err := w.platform.Cluster.Client.CoreV1().Secrets(w.Name).Get(w.t.Context(), helmhistory.RecordName(name, revision), metav1.GetOptions{}); err != nil {
			return err
		}
		found, err := w.platform.Cluster.Client.AppsV1().Deployments(w.Name).Get(w.t.Context(), name, metav1.GetOptions{})
		if err == nil && found.Spec.Template.Annotations["sandbox.berth.sh/state"] != "loading" {
			return errors.New("Helm has not applied the revision yet")
		}
		return err
	})
}

func (w world) history(name string) (lines []string) {
	w.t.Helper()
	var history db.List[instance.Revision]
	w.Do("GET /instances/"+name+"/history", nil).Want(http.StatusOK).Into(&history)
	for _, revision := range slices.Backward(history.Items) {
		lines = append(lines, fmt.Sprintf("%d %s by %s", revision.Revision, revision.Status, revision.Operation.Actor))
	}
	return lines
}

func TestWhatHelmDoesShowsWithoutARequest(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.deployed("web", object{"size": 2})
		w.helm("upgrade", "web", appChart, "--set=size=3")
		same(t, json.Number("3"), w.reaches("web", instance.Deployed, 2).Values["size"].(json.Number))
		same(t, []string{"1 superseded by admin", "2 deployed by Helm"}, w.history("web"))

		w.helmUninstall("web")
		w.reaches("web", instance.Uninstalled, 2)
		w.Do("POST /instances/web/stop", nil).Want(http.StatusConflict)
		w.Do("POST /instances/web/rollback", object{"revision": 1}).Want(http.StatusConflict, "deploy it again")
		same(t, []string{"1 superseded by admin", "2 uninstalled by Helm"}, w.history("web"))

		w.Do("PUT /instances/web", object{"values": object{"size": 4}, "baseRevision": 2}).Want(http.StatusAccepted, "pending-install")
		same(t, 1, w.Await("web", instance.Deployed).Revision)
		same(t, []string{"1 deployed by admin"}, w.history("web"))

		w.helmUninstall("web", "--keep-history")
		w.reaches("web", instance.Uninstalled, 1)
		w.Do("POST /checks", object{"name": "web"}).Want(http.StatusOK, `"verdict":"runs"`)
		same(t, 2, w.upgraded("web", object{"size": 5}, instance.Deployed).Revision)
		same(t, "5 hello true", w.running("web"))
	})
}

func TestAReleaseThatWasInstalledAnewWhileTheServerWasDownStartsANewHistory(t *testing.T) {
	w := onSQLite(t)
	w.helm("install", "web", appChart, "--set=size=2")
	w.Do("POST /instances/web/adopt", nil).Want(http.StatusCreated)
	w.server.Stop()
	w.helmUninstall("web")
	w.helm("install", "web", appChart, "--set=size=7")
	w.Workspace = w.replica()
	w.Until("web", func(i instance.Instance) bool { return i.Values["size"] == json.Number("7") })
	same(t, []string{"1 deployed by Helm"}, w.history("web"))
}

func TestANameIsFreeAgainAfterAnUninstallThatKeptTheHistory(t *testing.T) {
	w := onSQLite(t)
	w.helm("install", "web", appChart)
	w.Install("web", nil).Want(http.StatusConflict, "adopt")
	w.helmUninstall("web", "--keep-history")
	same(t, 2, w.deployed("web", nil).Revision)
}

func TestAnOwnerTakesOverWhatAKilledHelmHasLeft(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.deployed("web", nil)
		w.Do("POST /instances/web/take-over", nil).Want(http.StatusConflict, "no unfinished revision")
		w.killHelm("web", 2)
		w.reaches("web", instance.PendingUpgrade, 1)

		const advice = "berth take-over web"
		w.Do("PUT /instances/web", object{}).Want(http.StatusUnprocessableEntity, advice)
		w.Do("POST /instances/web/rollback", object{"revision": 1}).Want(http.StatusConflict, advice)
		w.Do("DELETE /instances/web", nil).Want(http.StatusConflict, advice)
		w.Client.Do("DELETE /workspaces/"+w.Name+"?removeInstances=true", nil).Want(http.StatusConflict, advice)
		w.Do("PUT /instances/web", object{"override": true}).Want(http.StatusAccepted)
		w.Until("web", func(i instance.Instance) bool { return strings.Contains(i.Operation.CommandLine, advice) })

		w.Do("POST /instances/web/take-over", object{"revision": 7}).Want(http.StatusConflict, "is 2")
		w.Do("POST /instances/web/take-over", nil).Want(http.StatusOK, `"status":"failed"`, "admin took it over")
		w.wantHistory("web", "deployed", "failed")
		w.Client.Do("GET /audit?action=take-over", nil).Want(http.StatusOK, `"revision":"2"`)
		w.upgraded("web", nil, instance.Deployed)
	})
}

func TestAnAdoptionCanTakeOverAKilledInstall(t *testing.T) {
	w := onSQLite(t)
	w.killHelm("web", 1)
	w.Do("POST /instances/web/adopt", nil).Want(http.StatusConflict, "--take-over")
	w.Do("POST /instances/web/adopt", object{"takeOver": true}).Want(http.StatusCreated, `"status":"failed"`)
	w.Uninstall("web")
}

func TestDeletingHelmsNewestRecordTakesOnlyThatRevisionFromTheHistory(t *testing.T) {
	w := onSQLite(t)
	w.deployed("web", object{"size": 1})
	w.upgraded("web", object{"size": 2}, instance.Deployed)
	w.upgraded("web", object{"size": 3}, instance.Deployed)
	if err := w.platform.Cluster.Client.CoreV1().Secrets(w.Name).Delete(t.Context(), helmhistory.RecordName("web", 3), metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	same(t, json.Number("2"), w.reaches("web", instance.Deployed, 2).Values["size"].(json.Number))
	same(t, []string{"1 superseded by admin", "2 deployed by admin"}, w.history("web"))
	same(t, 3, w.upgraded("web", object{"size": 4}, instance.Deployed).Revision)
}

func TestAnInstanceInANamespaceThatIsBeingDeletedIsUninstalled(t *testing.T) {
	w := onSQLite(t)
	w.deployed("web", nil)
	core := w.platform.Cluster.Client.CoreV1()
	// It keeps the namespace from going, and so from being made again.
	held := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "held", Finalizers: []string{"example.com/hold"}}}
	if _, err := core.ConfigMaps(w.Name).Create(t.Context(), held, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	if err := core.Namespaces().Delete(t.Context(), w.Name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	w.reaches("web", instance.Uninstalled, 1)
	w.Uninstall("web")
}
