package isolation

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type (
	object = servertest.Object
	files  = map[string]string
)

// scene is a workspace's owner, who is no admin, with a neighbour, and a registry that serves whatever it is given.
type scene struct {
	*servertest.Server
	cluster          *sandboxtest.Cluster
	owner, neighbour servertest.Workspace
	archives         sync.Map
}

func newScene(t *testing.T) *scene {
	s := &scene{Server: servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t))), cluster: sandboxtest.Shared(t)}
	platform := servertest.Connect(s.Admin, s.cluster)
	mine := platform.Workspace(object{"requests.cpu": "1"})
	s.owner, s.neighbour = mine.As(s.Admin.Member(mine.Name, "owner", "owner")), platform.Workspace(object{"requests.cpu": "1"})
	registry := httptest.NewServer(http.HandlerFunc(s.serveCharts))
	t.Cleanup(registry.Close)
	s.Admin.Do("POST /registries", object{"name": "hostile", "url": registry.URL}).Want(http.StatusCreated)
	return s
}

func (s *scene) serveCharts(w http.ResponseWriter, r *http.Request) {
	if archive, ok := s.archives.Load(path.Base(r.URL.Path)); ok {
		_, _ = w.Write(archive.([]byte))
		return
	}
	_, _ = fmt.Fprintln(w, "apiVersion: v1\nentries:")
	for name := range s.archives.Range {
		_, _ = fmt.Fprintf(w, "  %s: [{version: 1.0.0, urls: [%[1]s]}]\n", name)
	}
}

// in is the owner, for a subtest.
func (s *scene) in(t *testing.T) servertest.Workspace {
	return s.owner.As(&servertest.Client{T: t, URL: s.URL, Token: s.owner.Token})
}

// publish packs the files as they are, with no check, and returns the request that installs them.
func (s *scene) publish(t *testing.T, name string, chart files) object {
	chart = maps.Clone(chart)
	chart["Chart.yaml"] = "apiVersion: v2\nname: app\nversion: 1.0.0\n" + chart["Chart.yaml"]
	var archive bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	entries := tar.NewWriter(zipped)
	for _, file := range slices.Sorted(maps.Keys(chart)) {
		content := strings.ReplaceAll(chart[file], "NEIGHBOUR", s.neighbour.Name)
		_ = entries.WriteHeader(&tar.Header{Name: "app/" + file, Size: int64(len(content)), Mode: 0o644})
		if _, err := entries.Write([]byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	_, _ = entries.Close(), zipped.Close()
	s.archives.Store(name, archive.Bytes())
	sandboxtest.Eventually(t, func() error {
		if answer := s.in(t).Client.Do("GET /charts/versions?chart=hostile/"+name, nil); answer.Status != http.StatusOK {
			return fmt.Errorf("%s", answer.Body)
		}
		return nil
	})
	return object{"name": name, "chart": "hostile/" + name, "timeout": "1m"}
}

// force installs over the check's head, and returns why that failed, or nothing if it worked.
func (s *scene) force(t *testing.T, request object) (cause string) {
	request = maps.Clone(request)
	request["override"] = true
	if answer := s.in(t).Do("POST /instances", request); answer.Status != http.StatusAccepted {
		return answer.Want(http.StatusUnprocessableEntity).Body
	}
	s.in(t).Until(request["name"].(string), func(current instance.Instance) bool {
		cause = current.Operation.Cause
		return !current.Status.Pending()
	})
	return cause
}

// bystander is the address of a server that nothing may call.
func bystander(t *testing.T) string {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		_, _ = fmt.Fprint(w, "{}")
	}))
	t.Cleanup(func() {
		if server.Close(); calls.Load() > 0 {
			t.Errorf("Berth called an address that a tenant chose, %d times", calls.Load())
		}
	})
	return server.URL
}
