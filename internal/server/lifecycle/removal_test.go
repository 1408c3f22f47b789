package lifecycle

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/kube"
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

// addFarCluster registers the sandbox again as "far", behind a gateway that fails every request while down is set.
func (w world) addFarCluster() (down *atomic.Bool) {
	config, down := w.platform.Cluster.Config, new(atomic.Bool)
	target, err := url.Parse(config.Host)
	same(w.t, nil, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(config))
	same(w.t, nil, err)
	gateway := httptest.NewTLSServer(http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		if down.Load() {
			answer.WriteHeader(http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(answer, request)
	}))
	w.t.Cleanup(func() { _ = gateway.Config.Close() }) // gateway.Close would wait for the server's watches.
	account, err := kube.CreateAccount(w.t.Context(), config)
	same(w.t, nil, err)
	far, err := clientcmd.RESTConfigFromKubeConfig(account)
	same(w.t, nil, err)
	far.Host, far.CAData = gateway.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw})
	kubeconfig, err := kube.Kubeconfig(far, "far", "")
	same(w.t, nil, err)
	w.server.Admin.Do("POST /clusters", object{"name": "far", "kubeconfig": string(kubeconfig)}).Want(http.StatusCreated)
	return down
}

func TestAWorkspaceWhoseClusterIsGoneSaysSoAndCanBeRemoved(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		admin, cluster := w.server.Admin, w.platform.Cluster
		down := w.addFarCluster()
		lost := servertest.Workspace{Client: admin, Name: sandboxtest.Name("lost")}
		admin.Do("POST /workspaces", object{"name": lost.Name}).Want(http.StatusCreated)
		left := cluster.Namespace(t)
		lost.Do("PUT /bindings/far", object{"namespace": left, "adopt": true}).Want(http.StatusOK)
		stale := w.As(admin.With("If-Match", tagOf(t, w.Do("GET ", nil))))
		w.Do("PUT /bindings/far", object{"namespace": cluster.Namespace(t), "adopt": true}).Want(http.StatusOK)
		stale.Do("DELETE ?removeInstances=true", nil).Want(http.StatusPreconditionFailed)
		current := w.As(admin.With("If-Match", tagOf(t, w.Do("GET ", nil))))
		w.Do("PUT /bindings/far", object{"podSecurity": "restricted"}).Want(http.StatusOK)
		lost.Install("web", nil).Want(http.StatusAccepted)
		lost.Await("web", instance.Deployed)
		before := tagOf(t, w.Do("GET /bindings/far", nil).Without("unreachableSince"))

		down.Store(true)
		const outage = "it has been unreachable since"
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

		// Only forget forgets, and only on a cluster that does not answer.
		for _, query := range []string{"abandon=true", "removeInstances=true", "abandon=true&removeInstances=true"} {
			lost.Do("DELETE ?"+query, nil).Want(http.StatusConflict, "forgotten but not uninstalled")
			lost.Do("DELETE /bindings/far?"+query, nil).Want(http.StatusConflict, "forgotten but not uninstalled")
		}
		lost.Do("DELETE ?forget=far&forget=sandbox", nil).Want(http.StatusConflict, "removes no binding")
		stale.Do("DELETE ?removeInstances=true&forget=far", nil).Want(http.StatusPreconditionFailed)
		w.Do("GET /bindings/far", nil).Want(http.StatusOK)
		down.Store(false)
		lost.Do("DELETE ?abandon=true&removeInstances=true&forget=far", nil).Want(http.StatusConflict, "cluster far answers again")
		lost.Do("GET /instances/web", nil).Want(http.StatusOK, `"status":"deployed"`)
		down.Store(true)
		lost.Do("DELETE ?forget=far", nil).Want(http.StatusNoContent)
		lost.Do("GET ", nil).Want(http.StatusNotFound)
		admin.Do("GET /audit?action=delete-workspace&outcome=succeeded", nil).Want(http.StatusOK, "namespace "+left, "releases of web")

		// A cluster that comes back works from the next request.
		down.Store(false)
		w.Do("GET /bindings/far/secrets", nil).Want(http.StatusOK)
		w.Do("GET ", nil).Want(http.StatusOK).Without("unreachableSince")
		same(t, "web", world{Workspace: servertest.Workspace{Name: left}, t: t, platform: w.platform}.deployment("web").Name)

		// One request abandons the binding whose cluster is gone, and deletes the other's namespace.
		down.Store(true)
		current.Do("DELETE ?removeInstances=true&forget=far", nil).Want(http.StatusNoContent)
		if namespace, err := cluster.Client.CoreV1().Namespaces().Get(t.Context(), w.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			same(t, nil, err)
			same(t, true, namespace.DeletionTimestamp != nil)
		}
	})
}
