package lifecycle

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestExpiryStopsAnInstanceAndIsAnnounced(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		heard := listen(t, w)
		w.Client.Do("PUT /workspaces/"+w.Name, object{"lifetimeSeconds": 48 * 3600, "maxLifetimeSeconds": 72 * 3600}).Want(http.StatusOK)
		same(t, 48*time.Hour, time.Until(*w.deployed("model", object{"storage": "1Gi"}).ExpiresAt).Round(time.Hour))
		w.Do("GET /instances?expiresBefore="+time.Now().Add(49*time.Hour).UTC().Format(time.RFC3339), nil).Want(http.StatusOK, "model")
		w.Do("GET /instances?expiresBefore="+time.Now().Add(47*time.Hour).UTC().Format(time.RFC3339), nil).Without("model")
		for _, tooLong := range []string{"73h", "0"} {
			w.Do("POST /instances/model/extend", object{"lifetime": tooLong}).Want(http.StatusUnprocessableEntity, "at most 3 days")
		}

		w.Do("POST /instances/model/extend", object{"lifetime": "1s"}).Want(http.StatusOK)
		w.Do("POST /instances", object{"name": "broken", "chart": servertest.App, "values": object{"hookState": "failed"}}).Want(http.StatusAccepted)
		w.Until("model", func(i instance.Instance) bool { return i.Status == instance.Stopped })
		same(t, int32(0), *w.deployment("model").Spec.Replicas)
		w.Do("GET /bindings/sandbox/shares", nil).Want(http.StatusOK, `"requests.storage":"1Gi"`)
		events := []string{heard(), heard(), heard()}
		slices.Sort(events)
		same(t, []string{"instance.expired model", "instance.expiring model", "operation.failed broken"}, events)

		w.Do("POST /instances/model/resume", nil).Want(http.StatusAccepted)
		same(t, 48*time.Hour, time.Until(*w.Await("model", instance.Deployed).ExpiresAt).Round(time.Hour))
	})
}

func TestAResumeAfterAnExpiryStartsTheInstancesOwnLifetimeAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.Do("POST /instances", object{"name": "model", "chart": servertest.App, "lifetime": "3h"}).Want(http.StatusAccepted)
		w.Await("model", instance.Deployed)
		if _, err := w.server.DB.Exec(t.Context(), `UPDATE instances SET expires_at = created_at`); err != nil {
			t.Fatal(err)
		}
		w.Until("model", func(i instance.Instance) bool { return i.Status == instance.Stopped })
		var resumed instance.Instance
		w.Do("POST /instances/model/resume", nil).Want(http.StatusAccepted, "expiresAt").Into(&resumed)
		same(t, 3*time.Hour, time.Until(*resumed.ExpiresAt).Round(time.Hour))
	})
}

// listen sets a webhook that refuses the first announcement, and returns a function that waits for the next.
func listen(t *testing.T, w world) func() string {
	events := make(chan string, 10)
	var calls atomic.Int32
	webhook := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		var body struct{ Event, Instance string }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || calls.Add(1) == 1 {
			answer.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		events <- body.Event + " " + body.Instance
	}))
	t.Cleanup(webhook.Close)
	w.Client.Do("PUT /webhook", object{"url": "not a URL"}).Want(http.StatusUnprocessableEntity, "body.url")
	w.Client.Do("PUT /webhook", object{"url": webhook.URL + "/secret-path"}).Want(http.StatusOK).Without("secret-path")
	return func() string {
		select {
		case event := <-events:
			return event
		case <-time.After(2 * time.Minute):
			t.Fatal("the webhook heard nothing")
			return ""
		}
	}
}

func (w world) expire(name string) {
	w.t.Helper()
	w.Do("POST /instances/"+name+"/extend", object{"lifetime": "1ms"}).Want(http.StatusOK)
}

func (w world) wantNoPods() {
	w.t.Helper()
	pods, err := w.platform.Cluster.Client.CoreV1().Pods(w.Name).List(w.t.Context(), metav1.ListOptions{})
	if err != nil || len(pods.Items) > 0 {
		w.t.Errorf("%d pods are left (%v)", len(pods.Items), err)
	}
}

func TestExpiryEndsARunningOperationAndHoldsAgainstAScaleUp(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.Install("model", object{"state": "loading"}).Want(http.StatusAccepted)
		w.Until("model", func(i instance.Instance) bool { return strings.Contains(i.Operation.Progress, "model") })
		w.expire("model")
		first := w.reaches("model", instance.Stopped, 1).Operation.ID
		w.wantNoPods()
		w.Do("GET /instances/model/history", nil).Want(http.StatusOK, "the instance expired at")
		w.Do("POST /instances/model/extend", object{"lifetime": "1h"}).Want(http.StatusConflict, "too late", "Resume it")

		w.scaleBeside("model", 1)
		w.Until("model", func(i instance.Instance) bool { return i.Status == instance.Stopped && i.Operation.ID != first })
		w.wantNoPods()
	})
}

func TestExpiryFreesWhatAKilledHelmHolds(t *testing.T) {
	w := onSQLite(t)
	w.deployed("model", nil)
	w.killHelm("model", 2)
	w.reaches("model", instance.PendingUpgrade, 1)
	w.expire("model")
	w.reaches("model", instance.Stopped, 1)
	w.wantNoPods()
	w.Do("POST /instances/model/take-over", nil).Want(http.StatusOK, `"status":"stopped"`)
	w.Uninstall("model")
}

func (w world) scaleBeside(name string, replicas int) {
	w.t.Helper()
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
	if _, err := w.platform.Cluster.Client.AppsV1().Deployments(w.Name).Patch(w.t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "kubectl"}); err != nil {
		w.t.Fatal(err)
	}
}

func TestAStoppedInstanceThatIsScaledUpIsDeployedAndCanBeStopped(t *testing.T) {
	w := onSQLite(t)
	w.deployed("model", nil)
	w.Do("POST /instances/model/stop", nil).Want(http.StatusAccepted, `"action":"stop"`)
	w.Await("model", instance.Stopped)
	w.scaleBeside("model", 2)
	w.reaches("model", instance.Deployed, 1)
	w.Do("POST /instances/model/stop", nil).Want(http.StatusAccepted)
	w.Await("model", instance.Stopped)
	w.wantNoPods()
}
