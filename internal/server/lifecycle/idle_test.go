package lifecycle

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/dcgm"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

const prometheusPath = " /clusters/sandbox/prometheus"

// The two databases' instances take all eight GPUs of the sandbox.
func TestOnlyAnInstanceThatIsMeasuredAsIdleIsStopped(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Private(t, sandbox.Options{Prometheus: true})
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		t.Parallel()
		w := newWorld(t, location, cluster.Cluster)
		other, heard := w.replica(), hearOfIdleness(w)
		w.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": "2", "requests.nvidia.com/gpu": "4"}}).Want(http.StatusOK)
		w.Install("plain", nil).Want(http.StatusAccepted)
		w.Install("kept", object{"gpus": 1, "gpuUse": "0"}).Want(http.StatusAccepted)
		w.Install("half", object{"gpus": 1, "replicas": 2, "gpuUse": "80"}).Want(http.StatusAccepted)
		w.deployed("model", object{"gpus": 1, "gpuUse": "0", "storage": "1Gi"})
		w.Await("half", instance.Deployed)
		w.setUse("half", "0")
		w.takeHelmsMarks("half")
		// An upgrade that waits for the others' CPUs is no protection.
		larger := object{"values": object{"gpus": 1, "storage": "1Gi", "cpu": "1900m"}, "whenFree": true, "accept": []string{"upgrade/password-replaced"}}
		w.Do("PUT /instances/model", larger).Want(http.StatusAccepted, `"state":"waiting"`)

		w.Client.Do("PUT /workspaces/"+w.Name, object{"idleLimitSeconds": 9}).Want(http.StatusUnprocessableEntity, "at least 10 seconds")
		w.Client.Do("PUT /workspaces/"+w.Name, object{"idleLimitSeconds": 10}).Want(http.StatusOK, `"idleGraceSeconds":10`, "until an admin names a Prometheus")
		untilGPUs(other, "model", func(g instance.GPUs) bool {
			return g.Held == 1 && g.Used == nil && strings.Contains(g.Missing, "no Prometheus")
		})
		w.Do("POST /instances/kept/keep", object{"for": "169h"}).Want(http.StatusUnprocessableEntity, "at most 7 days")
		gateway := nameGuardedPrometheus(w, cluster.PrometheusURL(), func() { keepOnceDue(w, other, "kept") })

		untilGPUs(other, "half", func(g instance.GPUs) bool {
			return g.Held == 2 && g.Used != nil && *g.Used == 0.4 && g.IdleSince == nil
		})
		w.Until("model", func(i instance.Instance) bool { return i.Status == instance.Stopped })
		other.Do("GET /instances/model", nil).Want(http.StatusOK, `"stopReason":"its GPUs were idle for `).Without(`"held"`, `"position"`)
		w.Do("POST /instances/model/keep", object{"for": "1h"}).Want(http.StatusConflict, "too late")
		w.Do("GET /bindings/sandbox/shares", nil).Want(http.StatusOK, `"requests.storage":"1Gi"`)
		same(t, 1, strings.Count(w.Client.Do("GET /audit?action=idle-out", nil).Want(http.StatusOK, "idle limit is 10 seconds").Body, `"action":"idle-out"`))
		same(t, []string{"instance.idle model", "instance.idled-out model"}, heard())
		untilGPUs(other, "kept", func(g instance.GPUs) bool { return g.IdleSince != nil && g.KeptUntil != nil && g.StopsAt == nil })
		for _, name := range []string{"plain", "kept", "half"} {
			w.Do("GET /instances/"+name, nil).Want(http.StatusOK, `"status":"deployed"`).Without("stopsAt")
		}

		gateway.Close()
		untilGPUs(other, "kept", func(g instance.GPUs) bool {
			return g.Used == nil && g.IdleSince == nil && strings.Contains(g.Missing, "cannot be read")
		})
		w.Do("GET /instances/kept", nil).Want(http.StatusOK, `"status":"deployed"`, "keptUntil")
		w.Client.Do("GET"+prometheusPath, nil).Want(http.StatusOK, "could not ask Prometheus")
		w.Client.Do("DELETE"+prometheusPath, nil).Want(http.StatusNoContent)
		w.Do("POST /instances/model/resume", nil).Want(http.StatusAccepted).Without("stopReason")
	})
}

// keepOnceDue keeps an instance at the last moment, if it is called at each query: the stop has been prepared, and waits for its last look.
func keepOnceDue(w world, through servertest.Workspace, name string) {
	r, err := w.server.Instances.Records.Find(w.t.Context(), instance.Ref{Workspace: w.Name, Name: name})
	if err == nil && r.GPUs != nil && r.GPUs.StopsAt != nil && !r.GPUs.MeasuredAt.Before(*r.GPUs.StopsAt) {
		_, _ = through.Try("POST /instances/"+name+"/keep", object{"for": "8h"}) // A failure shows as a stop.
	}
}

// takeHelmsMarks leaves only the manifest to tell whose an instance's pods are.
func (w world) takeHelmsMarks(name string) {
	w.t.Helper()
	ctx, apps, patch := w.t.Context(), w.platform.Cluster.Client.AppsV1(), []byte(`{"metadata": {"annotations": {"meta.helm.sh/release-name": null}}}`)
	sets, err := apps.ReplicaSets(w.Name).List(ctx, metav1.ListOptions{LabelSelector: "app=" + name})
	if err == nil {
		_, err = apps.Deployments(w.Name).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err == nil {
		_, err = apps.ReplicaSets(w.Name).Patch(ctx, sets.Items[0].Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

// nameGuardedPrometheus puts the real one behind a proxy that wants a token.
func nameGuardedPrometheus(w world, address string, beforeQuery func()) *httptest.Server {
	target, _ := url.Parse(address)
	gateway := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer open-sesame" {
			answer.WriteHeader(http.StatusUnauthorized)
			return
		}
		beforeQuery()
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(answer, r)
	}))
	w.t.Cleanup(gateway.Close)
	admin := w.Client
	admin.Do("GET"+prometheusPath, nil).Want(http.StatusNotFound)
	admin.Do("PUT"+prometheusPath, object{"url": gateway.URL}).Want(http.StatusUnprocessableEntity, "wants credentials")
	admin.Do("PUT"+prometheusPath, object{"url": gateway.URL, "token": "open-sesame", "selector": `job="\"} or up # "`}).Want(http.StatusOK, "that match the selector").Without("sesame")
	admin.Do("PUT"+prometheusPath, object{"url": address}).Want(http.StatusUnprocessableEntity, "sent nowhere else")
	admin.Do("PUT"+prometheusPath, object{"url": gateway.URL, "selector": "job=dcgm-exporter"}).Want(http.StatusOK, `"signsIn":true`)
	admin.Do("GET /audit?action=set-prometheus", nil).Want(http.StatusOK, `"token"`).Without("sesame")
	admin.Do("GET /workspaces/"+w.Name, nil).Without("idleWarning")
	return gateway
}

func untilGPUs(w servertest.Workspace, name string, reached func(instance.GPUs) bool) {
	w.T.Helper()
	w.Until(name, func(i instance.Instance) bool { return i.GPUs != nil && reached(*i.GPUs) })
}

// setUse changes one of the pods of an instance.
func (w world) setUse(name, use string) {
	w.t.Helper()
	pods := w.platform.Cluster.Client.CoreV1().Pods(w.Name)
	found, err := pods.List(w.t.Context(), metav1.ListOptions{LabelSelector: "app=" + name})
	if err == nil {
		patch := `{"metadata": {"annotations": {"` + dcgm.UseAnnotation + `": "` + use + `"}}}`
		_, err = pods.Patch(w.t.Context(), found.Items[0].Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

// hearOfIdleness returns a function that waits for a stop's announcement, and gives all so far. On a machine so slow that
// the samples have a gap, a stop is called off and announced again: that counts as one. The warning to the one that is kept may come at any time.
func hearOfIdleness(w world) func() []string {
	var mu sync.Mutex
	var events []string
	var announced time.Time
	stopped := make(chan struct{}, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct {
			Event, Instance string
			StopsAt         time.Time
		}
		_ = json.NewDecoder(r.Body).Decode(&body)
		mu.Lock()
		defer mu.Unlock()
		if body.Instance == "kept" && body.Event == "instance.idle" {
			return
		}
		event := body.Event + " " + body.Instance
		if body.Event == "instance.idle" {
			again := slices.Contains(events, event) && body.StopsAt.Sub(announced).Abs() > 2*time.Second
			if announced = body.StopsAt; again {
				return
			}
		}
		if !strings.HasPrefix(body.Event, "instance.idle") {
			return
		}
		if events = append(events, event); body.Event == "instance.idled-out" {
			stopped <- struct{}{}
		}
	}))
	w.t.Cleanup(webhook.Close)
	w.Client.Do("PUT /webhook", object{"url": webhook.URL}).Want(http.StatusOK)
	return func() []string {
		select {
		case <-stopped:
		case <-time.After(2 * time.Minute):
		}
		mu.Lock()
		defer mu.Unlock()
		return slices.Sorted(slices.Values(events))
	}
}
