package backup_test

import (
	"compress/gzip"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/berth-sh/berth/internal/backup"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/server"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// testdata/first-format.db.gz is what `berth backup` wrote in the first version, of a sandbox that no longer exists.
// Every later version must open it, so it is never made again: a change of format needs a migration.
const firstFormatKey = "Zmlyc3QtZm9ybWF0LWZpeHR1cmUtdGVzdC1rZXktMzI="

// onlyAnswering starts a server that takes requests, and does no background work.
func onlyAnswering(t *testing.T, config server.Config) (_ *server.Server, url string) {
	s := must(server.Open(t.Context(), config, slog.New(slog.DiscardHandler)))
	web := httptest.NewServer(s)
	t.Cleanup(func() {
		web.Close()
		_ = s.DB.Close()
	})
	return s, web.URL
}

func TestTheFirstFormatStillOpens(t *testing.T) {
	packed := must(os.Open("testdata/first-format.db.gz"))
	defer func() { _ = packed.Close() }()
	file := must(io.ReadAll(must(gzip.NewReader(packed))))
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		must(open(t, file).Restore(t.Context(), dbtest.Open(t, location), backup.Options{KeepTokens: true}))
		config := servertest.ConfigFor(location)
		config.EncryptionKey = firstFormatKey
		// Background work would call the cluster and the registry that are gone.
		s, url := onlyAnswering(t, config)

		ada := servertest.SignIn(t, url, "ada")
		ada.Do("GET /tokens", nil).Want(http.StatusOK, `"name":"ci"`)
		ada.Do("GET /registries", nil).Want(http.StatusOK, `"kind":"oci"`, `"plainHttp":true`, `"hasCredentials":true`)
		ada.Do("GET /presets?chart=charts/web-app", nil).Want(http.StatusOK, "replicas: 1", `"defaultIn":["lab"]`)
		ada.Do("GET /workspaces/lab", nil).Want(http.StatusOK, `"role":"deployer"`, `"requests.cpu":"8"`, `"max":{"cpu":"2"}`, `"isolated":true`)
		ada.Do("GET /workspaces/lab/instances/web", nil).Want(http.StatusOK, `"status":"deployed"`, `"revision":2`, `"preset":"small"`, `"verdict":"runs"`, "9007199254740993")
		ada.Do("GET /workspaces/lab/instances/web/history", nil).Want(http.StatusOK, `"status":"superseded"`, `"actor":"ada"`)
		ada.Do("GET /workspaces/lab/instances/web/values", nil).Want(http.StatusOK, "preset small")
		admin := servertest.SignIn(t, url, "admin")
		admin.Do("GET /audit?action=upgrade", nil).Want(http.StatusOK, `"actor":"ada"`)
		admin.Do("GET /audit?workspace=lab", nil).Want(http.StatusOK, "create-workspace")
		admin.Do("GET /me", nil).Want(http.StatusOK).Without("firstRun")
		if cluster := must(s.Clusters.Config(t.Context(), "sandbox")); cluster.BearerToken == "" || len(cluster.CAData) == 0 {
			t.Error("the cluster's credential is not whole")
		}
		if count := must(must(secret.Parse(secret.NewKey()+","+firstFormatKey)).ResealAll(t.Context(), s.DB)); count < 8 {
			t.Errorf("only %d sealed values were found", count)
		}
	})
}
