package catalog

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/secret"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newCatalog(t *testing.T) *Catalog { return catalogIn(dbtest.Open(t, dbtest.SQLiteFile(t))) }

func catalogIn(d *db.DB) *Catalog { return New(d, must(secret.Parse(secret.NewKey()))) }

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("want a %v error with %q, got: %v", kind, text, err)
	}
}

// serve starts a TLS server with an authority of its own, and returns that in PEM.
func serve(t *testing.T, handler http.HandlerFunc) (*httptest.Server, string) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func pack(files map[string]string) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	for name, content := range files {
		_ = entries.WriteHeader(&tar.Header{Name: "app/" + name, Size: int64(len(content))})
		must(entries.Write([]byte(content)))
	}
	_, _ = entries.Close(), zipped.Close()
	return archive.Bytes()
}

var appArchive = pack(map[string]string{
	"Chart.yaml": "name: app\nversion: 1.0.0\nappVersion: 1.10\n", "README.md": "# App", "values.yaml": "\ufeffa: 1 # kept\n",
	"values.schema.json": "{}", "charts/sub/values.yaml": "b: 2",
})

// indexOfApp is an index with one version of app for each address.
func indexOfApp(addresses map[string]string) string {
	index := "apiVersion: v1\nentries:\n  app:\n"
	for version, address := range addresses {
		index += fmt.Sprintf("  - {version: %s, description: An app, digest: %s, urls: [%q]}\n", version, digest.FromBytes(appArchive).Encoded(), address)
	}
	return index
}

func TestDetails(t *testing.T) {
	got := must((&Archive{Data: appArchive}).Details())
	if want := (ChartDetails{AppVersion: "1.10", Readme: "# App", ValuesYAML: "a: 1 # kept\n", SchemaJSON: "{}", HasSubcharts: true}); got != want {
		t.Errorf("got %+v", got)
	}
	for want, archive := range map[string][]byte{
		"not a gzip":       []byte("<html>"),
		"Chart.yaml":       pack(nil),
		"larger than 5":    pack(map[string]string{"README.md": strings.Repeat("x", maxFileSize+1)}),
		"limit of 100 MiB": pack(map[string]string{"filler": string(make([]byte, maxUnpackedSize))}),
	} {
		if _, err := (&Archive{Data: archive}).Details(); err == nil || !strings.Contains(describe(err), want) {
			t.Errorf("want %q, got: %v", want, err)
		}
	}
}
