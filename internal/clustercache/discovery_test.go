package clustercache

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/kube"
)

func TestAGroupWhoseDiscoveryFailsKeepsItsKinds(t *testing.T) {
	var broken atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer := map[string]string{
			"/api":            `{"versions": ["v1"]}`,
			"/api/v1":         `{"groupVersion": "v1", "resources": [{"name": "secrets", "kind": "Secret", "namespaced": true, "verbs": ["watch"]}]}`,
			"/apis":           `{"groups": [{"name": "ray.io", "versions": [{"groupVersion": "ray.io/v1", "version": "v1"}]}]}`,
			"/apis/ray.io/v1": `{"groupVersion": "ray.io/v1", "resources": [{"name": "rayclusters", "kind": "RayCluster", "namespaced": true, "verbs": ["watch"]}]}`,
		}[r.URL.Path]
		if broken.Load() && r.URL.Path == "/apis/ray.io/v1" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	clients, err := kube.NewClients(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	kind := schema.GroupKind{Group: "ray.io", Kind: "RayCluster"}
	w := &Workloads{ctx: t.Context(), clients: clients, listener: Listener{Reset: func() {}}}
	w.watches.Store(&map[schema.GroupKind]*Watch{})

	broken.Store(true)
	again := w.readKinds()
	if watch, known := w.Watch(kind); watch != nil || known || again == 0 {
		t.Errorf("before the group has answered: %v, known: %v, asked again after %s", watch, known, again)
	}
	for _, fails := range []bool{false, true} {
		broken.Store(fails)
		// Secrets are served too, and must never be watched with the cluster's credential.
		if again := w.readKinds(); len(w.served) != 1 || len(w.served[kind]) != 1 || (again > 0) != fails {
			t.Errorf("with a group that fails: %v, these are served: %v, asked again after %s", fails, w.served, again)
		}
	}
}
