package catalog

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/pause"
)

func awaitState(t *testing.T, c *Catalog, registry string, want RegistryState) (status RegistryStatus) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); pause.For(t.Context(), 10*time.Millisecond) {
		if status = must(c.Status(t.Context(), registry)); status.State == want {
			return status
		}
	}
	t.Fatalf("%s is %+v, want %s", registry, status, want)
	return status
}

func TestStatus(t *testing.T) {
	registry, _ := filledRegistry(t)
	var unlisted atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if unlisted.Load() && r.URL.Path == "/v2/_catalog" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		registry.ServeHTTP(w, r)
	}))
	defer server.Close()
	c := newCatalog(t)
	add := func(name, path string, charts ...string) {
		must(c.AddRegistry(t.Context(), NewRegistry{Name: name, RegistrySettings: RegistrySettings{URL: "oci://" + server.Listener.Addr().String() + path, PlainHTTP: true, Charts: charts}}))
	}
	add("team", "/team")
	add("typo", "/taem")
	if got := awaitState(t, c, "team", Ready); got.Charts != 2 || got.Problem != "" {
		t.Errorf("got %+v", got)
	}
	awaitState(t, c, "typo", Empty)

	unlisted.Store(true)
	add("silent", "/team")
	add("named", "/team", "app")
	awaitState(t, c, "silent", Unlisted)
	awaitState(t, c, "named", Ready)

	server.Close()
	if got := awaitState(t, c, "team", Down); got.Charts != 0 || got.Problem != server.Listener.Addr().String()+" cannot be reached: connection refused" {
		t.Errorf("got %+v", got)
	}
}

func TestARegistryThatHangsIsNotWaitedFor(t *testing.T) {
	var hanging atomic.Bool
	answer := make(chan struct{})
	server, ca := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if hanging.Load() {
			<-answer
		}
		must(fmt.Fprint(w, indexOfApp(map[string]string{"1.0.0": "a"})))
	})
	c := newCatalog(t)
	must(c.AddRegistry(t.Context(), NewRegistry{Name: "r", RegistrySettings: RegistrySettings{URL: server.URL, CACert: ca}}))
	c.connections.Clear()
	hanging.Store(true)
	if got := must(c.Status(t.Context(), "r")); got.State != Checking {
		t.Errorf("got %+v", got)
	}
	from := must(c.connect(t.Context(), "r"))
	if list := must(c.Charts(t.Context(), Search{}, db.Page{})); len(list.Unreachable) != 1 || !from.late.Load() {
		t.Errorf("the next search would wait as long again: %+v", list)
	}
	for age, want := range map[time.Duration]RegistryState{0: Down, time.Hour: Checking} {
		from.status.mu.Lock()
		from.status.value = RegistryStatus{State: Down, CheckedAt: time.Now().Add(-age)}
		from.status.mu.Unlock()
		if got := must(c.Status(t.Context(), "r")); got.State != want {
			t.Errorf("down %s ago: got %+v, want %s", age, got, want)
		}
	}
	close(answer)
	awaitState(t, c, "r", Ready)
	for deadline := time.Now().Add(time.Minute); from.late.Load(); pause.For(t.Context(), 10*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it has answered, but the next search would not wait for it")
		}
	}
}

func TestAChartWithOnlyPreReleases(t *testing.T) {
	server, ca := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			must(w.Write(appArchive))
			return
		}
		must(fmt.Fprint(w, indexOfApp(map[string]string{"1.0.0-rc.2": "a.tgz", "1.0.0-rc.10": "a.tgz"})))
	})
	ctx, c := t.Context(), newCatalog(t)
	must(c.AddRegistry(ctx, NewRegistry{Name: "r", RegistrySettings: RegistrySettings{URL: server.URL, CACert: ca}}))
	if listed, opened := must(c.Charts(ctx, Search{}, db.Page{})).Items[0].Version, must(c.Details(ctx, "r/app", "")).Version; listed != "1.0.0-rc.10" || opened != listed {
		t.Errorf("listed at %s, opened at %s", listed, opened)
	}
}

func TestSearch(t *testing.T) {
	chart := Chart{Name: "vllm-serve", Chart: "charts/vllm-serve", Description: "An OpenAI-compatible model_server"}
	for text, want := range map[string]bool{
		"": true, "vllm serve": true, " SERVE\tvLLM ": true, "vllm_serve": true, "vllmserve": true, "charts/vllm-serve": true, "model-server openai": true,
		"vllm postgres": false, "vllm%": false,
	} {
		if got := (Search{Text: text}).finds(chart); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
