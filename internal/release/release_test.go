package release

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/kube"
)

func TestMain(m *testing.M) {
	ServeIfWorker()
	m.Run()
}

func TestAStampCountsOnlyOnItsOwnRevision(t *testing.T) {
	inherited := map[string]string{"team": "a"}
	labels := stamped(inherited, "op", 3)
	if MadeBy(labels, 3) != "op" || MadeBy(labels, 4) != "" || labels["team"] != "a" || len(inherited) != 1 {
		t.Fatalf("got %v from %v", labels, inherited)
	}
}

func TestAnOpenConnectionSendsNothingAfterTheLease(t *testing.T) {
	var requests atomic.Int32
	cluster := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer cluster.Close()
	lease := newFence()
	client := &http.Client{Transport: &http.Transport{DialContext: lease.dial}}
	post := func() error {
		response, err := client.Post(cluster.URL, "text/plain", strings.NewReader("a change"))
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	lease.extend(time.Now().Add(time.Hour))
	if err := post(); err != nil {
		t.Fatal(err)
	}
	lease.extend(time.Now())
	if err := post(); !errors.Is(err, errLeaseEnded) || requests.Load() != 1 {
		t.Fatalf("got %v after %d requests", err, requests.Load())
	}
}

func TestAWorkerDecidesNothingWhileItsClusterIsNotReady(t *testing.T) {
	var asked atomic.Value
	cluster := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.Method + " " + r.URL.Path + " " + r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusInternalServerError)
	}))
	defer cluster.Close()
	kubeconfig, err := kube.Kubeconfig(&rest.Config{Host: cluster.URL, BearerToken: "tenant", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, "test", "team")
	if err != nil {
		t.Fatal(err)
	}
	request := Request{Verb: Uninstall, Name: "app", Namespace: "team", Kubeconfig: kubeconfig, Order: Order{Until: time.Now().Add(time.Hour)}}
	result, err := NewRunner(nil).Run(t.Context(), "team", request, nil, func(Report) {})
	if err != nil || result.Outcome != Interrupted || asked.Load() != "GET /readyz Bearer tenant" {
		t.Fatalf("got %+v, %v after %v", result, err, asked.Load())
	}
}

func TestARefusalCountsOnlyFromAServerThatKnowsTheTenant(t *testing.T) {
	for name, c := range map[string]struct {
		statuses []int
		want     int
		trips    bool
	}{
		"forbidden for good": {statuses: []int{403, 200, 403}, want: 403},
		"still starting":     {statuses: []int{403, 403}, trips: true},
		"started meanwhile":  {statuses: []int{403, 200, 201}, want: 201},
	} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Int32
			cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost && string(body) != "a change" {
					t.Errorf("the body is %q", body)
				}
				w.WriteHeader(c.statuses[asked.Add(1)-1])
			}))
			defer cluster.Close()
			got, tripped := 0, false
			client := http.Client{Transport: abortingTransport{next: cluster.Client().Transport, allowed: cluster.URL, abort: func(error) { tripped = true }}}
			if response, err := client.Post(cluster.URL, "text/plain", strings.NewReader("a change")); err == nil {
				got, _ = response.StatusCode, response.Body.Close()
			}
			if got != c.want || tripped != c.trips {
				t.Errorf("got status %d, tripped %t", got, tripped)
			}
		})
	}
}

func TestAWorkerServesOneTenantAndOnlyUntilItFails(t *testing.T) {
	var down atomic.Bool
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if down.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "SecretList"}`)
	}))
	defer cluster.Close()
	kubeconfig, err := kube.Kubeconfig(&rest.Config{Host: cluster.URL}, "test", "team")
	if err != nil {
		t.Fatal(err)
	}
	runner := NewRunner(nil)
	defer runner.Close()
	idleAfter := func(tenant string, want Outcome) (pids []int) {
		request := Request{Verb: Uninstall, Name: "app", Namespace: "team", Kubeconfig: kubeconfig, Order: Order{Until: time.Now().Add(time.Hour)}}
		if result, err := runner.Run(t.Context(), tenant, request, nil, func(Report) {}); err != nil || result.Outcome != want {
			t.Fatalf("got %+v, %v", result, err)
		}
		for _, tenant := range []string{"a", "b"} {
			if process, found := runner.idle.Take(tenant); found {
				pids = append(pids, process.Pid())
				runner.idle.Put(tenant, process, process, 0)
			}
		}
		return pids
	}
	first, again, both := idleAfter("a", Succeeded), idleAfter("a", Succeeded), idleAfter("b", Succeeded)
	down.Store(true)
	left := idleAfter("b", Interrupted)
	if len(first) != 1 || !slices.Equal(first, again) || len(both) != 2 || !slices.Equal(first, left) {
		t.Errorf("the idle workers were %v, %v, %v and %v", first, again, both, left)
	}
}
