package lifecycle

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// throttled returns a kubeconfig for a front of the cluster. While full is set, the front answers
// the requests of tenants as an API server does whose queues are full.
func throttled(t *testing.T, cluster *sandboxtest.Cluster, full *atomic.Bool) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	target, err := url.Parse(cluster.Config.Host)
	must(err)
	admin, tenant := httputil.NewSingleHostReverseProxy(target), httputil.NewSingleHostReverseProxy(target)
	admin.Transport, err = rest.TransportFor(cluster.Config)
	must(err)
	tenant.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(cluster.Config))
	must(err)
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") == "Bearer admin":
			r.Header.Del("Authorization")
			admin.ServeHTTP(w, r)
		case full.Load():
			w.Header().Set("Retry-After", "0")
			http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
		default:
			tenant.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		_ = front.Config.Close() // It ends the watches, for which front.Close would wait.
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	file, err := kube.Kubeconfig(&rest.Config{Host: front.URL, BearerToken: "admin", TLSClientConfig: rest.TLSClientConfig{CAData: authority}}, "front", "")
	must(err)
	return string(file)
}

func TestAClusterThatThrottlesGivesNoVerdict(t *testing.T) {
	w := onSQLite(t)
	var full atomic.Bool
	w.Client.Do("POST /clusters", object{"name": "busy", "kubeconfig": throttled(t, w.platform.Cluster, &full)}).Want(http.StatusCreated)
	w.Do("PUT /bindings/busy", object{"namespace": w.platform.Cluster.Namespace(t), "adopt": true, "quota": object{"pods": "0"}}).Want(http.StatusOK)
	request := object{"name": "web", "cluster": "busy", "chart": servertest.App}
	w.Do("POST /checks", request).Want(http.StatusOK, `"verdict":"fails"`)

	full.Store(true)
	w.Do("POST /checks", request).Want(http.StatusServiceUnavailable, "cluster busy").Without("verdict")
	full.Store(false)
	w.Do("POST /checks", request).Want(http.StatusOK, `"verdict":"fails"`)
}

func TestACheckThatRunsOutOfTimeGivesNoVerdict(t *testing.T) {
	t.Parallel()
	config := servertest.ConfigFor(dbtest.SQLiteFile(t))
	config.CheckTime = 300 * time.Millisecond
	w := worldOn(t, config, sandboxtest.Shared(t))
	request := object{"name": "web", "chartArchive": servertest.Archive(t, 1, `{{ range 100000000000 }}{{ end }}{{ fail "no" }}`)}
	w.Do("POST /checks", request).Want(http.StatusServiceUnavailable, "did not end within 300 milliseconds").Without("verdict")
}
