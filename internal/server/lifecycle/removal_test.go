package lifecycle

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestRemovingARegistryOrAPresetNamesItsInstances(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		admin := w.server.Admin
		preset := func(name string) string { return " /presets/" + name + "?chart=" + servertest.App }
		wantUsers := func(request string, names ...string) {
			t.Helper()
			for i := range names {
				names[i] = w.Name + "/" + names[i]
			}
			var refusal server.Problem
			admin.Do(request, nil).Want(http.StatusConflict, strings.Join(names, ", "), "query.allowInUse").Into(&refusal)
			same(t, names, refusal.Instances)
		}
		for _, name := range []string{"first", "ran", "failed"} {
			admin.Do("PUT"+preset(name), object{"valuesYaml": "greeting: " + name}).Want(http.StatusOK)
		}
		w.deployed("plain", nil)
		w.Do("POST /instances", object{"name": "web", "chart": servertest.App, "preset": "first"}).Want(http.StatusAccepted)
		w.Await("web", instance.Deployed)
		w.Do("PUT /instances/web", object{"preset": "ran"}).Want(http.StatusAccepted)
		w.Await("web", instance.Deployed)
		w.Do("PUT /instances/web", object{"preset": "failed", "values": object{"state": "loading"}}).Want(http.StatusAccepted)
		w.Do("POST /instances/web/cancel", nil).Want(http.StatusAccepted)
		w.Until("web", func(i instance.Instance) bool { return i.Operation.State == instance.Unsuccessful })

		admin.Do("DELETE"+preset("first"), nil).Want(http.StatusNoContent)
		wantUsers("DELETE"+preset("ran"), "web")
		wantUsers("DELETE"+preset("failed"), "web")
		admin.Do("DELETE"+preset("ran")+"&allowInUse=true", nil).Want(http.StatusNoContent)
		admin.Do("DELETE"+preset("ran"), nil).Want(http.StatusNotFound)

		// Its name begins like that of the registry in use.
		var charts struct{ URL string }
		admin.Do("GET /registries/charts", nil).Want(http.StatusOK).Into(&charts)
		admin.Do("POST /registries", object{"name": "chart", "url": charts.URL, "plainHttp": true}).Want(http.StatusCreated)
		admin.Do("DELETE /registries/chart", nil).Want(http.StatusNoContent)
		wantUsers("DELETE /registries/charts", "plain", "web")
		admin.Do("DELETE /registries/charts?allowInUse=true", nil).Want(http.StatusNoContent)
		admin.Do("GET /audit?action=delete-registry&outcome=succeeded", nil).Want(http.StatusOK, `"usedBy":"`+w.Name+"/plain")
		w.Do("GET /instances/plain", nil).Want(http.StatusOK, `"status":"deployed"`)
	})
}

func TestAWorkspaceWhoseClusterIsGoneSaysSoAndCanBeRemoved(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		admin, cluster := w.server.Admin, w.platform.Cluster
		host := strings.TrimPrefix(cluster.Config.Host, "https://")
		line := newLine(t, host)
		kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
		same(t, nil, err)
		admin.Do("POST /clusters", object{"name": "far", "kubeconfig": strings.ReplaceAll(string(kubeconfig), host, line.address)}).Want(http.StatusCreated)
		lost := servertest.Workspace{Client: admin, Name: sandboxtest.Name("lost")}
		admin.Do("POST /workspaces", object{"name": lost.Name}).Want(http.StatusCreated)
		left := cluster.Namespace(t)
		lost.Do("PUT /bindings/far", object{"namespace": left, "adopt": true}).Want(http.StatusOK)
		w.Do("PUT /bindings/far", object{"namespace": cluster.Namespace(t), "adopt": true}).Want(http.StatusOK)
		lost.Install("web", nil).Want(http.StatusAccepted)
		lost.Await("web", instance.Deployed)
		before := tagOf(t, w.Do("GET /bindings/far", nil).Without("unreachableSince"))

		line.Lock()
		reconnect := sync.OnceFunc(line.Unlock)
		defer reconnect()
		const outage = "cluster far: the API server did not answer in time; it has been unreachable since"
		// A refusal says what would be left, and spares the binding whose cluster answers.
		w.Do("DELETE ?removeInstances=true", nil).Want(http.StatusBadGateway, outage, server.AbandonField)
		w.Do("GET /bindings/sandbox", nil).Want(http.StatusOK)
		lost.Do("DELETE ", nil).Want(http.StatusConflict, outage, server.AbandonField, "namespace "+left, "releases of web")

		lost.Do("GET ", nil).Want(http.StatusOK, "unreachableSince")
		admin.Do("GET /workspaces", nil).Want(http.StatusOK, outage)
		admin.Do("GET /clusters", nil).Want(http.StatusOK, `"healthy":false`, "unreachableSince")
		lost.Do("GET /bindings", nil).Want(http.StatusOK, outage)
		lost.Do("GET /instances", nil).Want(http.StatusOK, `"web"`)
		lost.Do("GET /instances/web/history", nil).Want(http.StatusOK)
		lost.Do("GET /bindings/far/volumes", nil).Want(http.StatusBadGateway, outage)
		same(t, before, tagOf(t, w.Do("GET /bindings/far", nil)))

		lost.Do("DELETE ?abandon=true", nil).Want(http.StatusConflict, "still has instances (web)")
		lost.Do("DELETE ?abandon=true&removeInstances=true", nil).Want(http.StatusNoContent)
		lost.Do("GET ", nil).Want(http.StatusNotFound)
		admin.Do("GET /audit?action=delete-workspace&outcome=succeeded", nil).Want(http.StatusOK, "namespace "+left, "releases of web")

		// A cluster that comes back works from the next request.
		reconnect()
		sandboxtest.Eventually(t, func() error {
			if answer := w.Do("GET /bindings/far/secrets", nil); answer.Status != http.StatusOK {
				return errors.New(answer.Body)
			}
			return nil
		})
		w.Do("GET ", nil).Want(http.StatusOK).Without("unreachableSince")
		same(t, "web", world{Workspace: servertest.Workspace{Name: left}, t: t, platform: w.platform}.deployment("web").Name)
	})
}
