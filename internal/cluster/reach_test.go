package cluster

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/secret"
)

func TestASlowOrBusyClusterIsNotGone(t *testing.T) {
	ctx, d := t.Context(), dbtest.Open(t, dbtest.SQLiteFile(t))
	clusters := New(d, must(secret.Parse(secret.NewKey())))
	kubeconfig := must(kube.CreateAccount(ctx, sandboxtest.Shared(t).Config))
	must(clusters.Add(ctx, NewCluster{Name: "prod", ClusterAccess: ClusterAccess{Kubeconfig: string(kubeconfig)}}))
	busy := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "5")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	slow := func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(RetryTimeout + 200*time.Millisecond)
		_, _ = io.WriteString(w, `{"gitVersion": "v1.0.0"}`)
	}
	for name, test := range map[string]struct {
		answer http.HandlerFunc
		ask    func(context.Context, string) (Cluster, error)
	}{"slow": {slow, clusters.Ping}, "busy": {busy, clusters.Ping}, "busy at a probe": {busy, clusters.Probe}} {
		server := httptest.NewTLSServer(test.answer)
		t.Cleanup(server.Close)
		sealed := must(clusters.keys.SealJSON(label("prod"), kube.Credential{Server: server.URL, Insecure: true, Token: "any"}))
		must(d.Exec(ctx, `UPDATE clusters SET credential_sealed = $1, unreachable_since = $2`, sealed, db.Now()))
		if seen := must(test.ask(ctx, "prod")); seen.UnreachableSince != nil {
			t.Errorf("%s: still unreachable: %+v", name, seen)
		}
	}
}
