package lifecycle

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestInstallUpgradeRollbackUninstall(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.Install("web", object{"size": 10000, "configs": []string{"a"}}).Want(http.StatusAccepted, `"status":"pending-install"`, `"verdict":"runs"`)
		first := w.Await("web", instance.Deployed)
		same(t, "10000 hello true", w.running("web"))
		same(t, int32(1), w.deployment("web").Status.ReadyReplicas)
		same(t, "The app says hello.\n", first.Notes)
		same(t, true, strings.HasPrefix(first.Digest, "sha256:"))

		// An upgrade replaces the values, even with none.
		w.upgraded("web", nil, instance.Deployed)
		same(t, "1 hello true", w.running("web"))
		same(t, []string{"web"}, w.objects())
		w.Do("GET /instances/web/history?limit=1", nil).Want(http.StatusOK, `{"path":"size","before":10000}`, `"change":"removed"`, `"next":"2"`)

		w.Do("PUT /instances/web", object{"baseRevision": 1}).Want(http.StatusConflict, "latest is 2")
		w.Do("POST /instances/web/rollback", object{"revision": 7}).Want(http.StatusUnprocessableEntity, "no revision 7")
		w.Do("POST /instances/web/rollback", nil).Want(http.StatusAccepted, `"status":"pending-rollback"`, `"size":10000`)
		w.Await("web", instance.Deployed)
		same(t, "10000 hello true", w.running("web"))
		w.wantHistory("web", "superseded", "superseded", "deployed")

		w.Do("GET /instances?search=E&status=deployed", nil).Want(http.StatusOK, `"name":"web"`)
		w.Do("GET /instances?search=%25", nil).Want(http.StatusOK, `"items":[]`)
		w.Client.Do("DELETE /workspaces/"+w.Name, nil).Want(http.StatusConflict, "web")
		w.Uninstall("web")
		same(t, nil, w.objects())
		same(t, "[]\n", string(w.helm("list", "--output=json")))
	})
}

func TestTheFourWaysToGiveValues(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		for _, c := range []struct{ name, inputs, stored, running string }{
			{"neither", ``, `{"namespace":%q}`, "1 hello true"},
			{"json", `,"values":{"namespace":"other","size":12345678901234567890}`, `{"namespace":%q,"size":12345678901234567890}`, "1.2345678901234567e+19 hello true"},
			{"yaml", `,"valuesYaml":"size: 10000 # large\n"`, `{"namespace":%q,"size":10000}`, "10000 hello true"},
			{"both", `,"valuesYaml":"size: 2\ngreeting: hi\n","values":{"size":3}`, `{"greeting":"hi","namespace":%q,"size":3}`, "3 hi true"},
		} {
			answer := w.Do("POST /instances", fmt.Sprintf(`{"name":%q,"chart":"charts/app"%s}`, c.name, c.inputs)).Want(http.StatusAccepted)
			same(t, c.name == "both", strings.Contains(answer.Body, "values/conflict"))
			w.Await(c.name, instance.Deployed)
			w.Do("GET /instances/"+c.name, nil).Want(http.StatusOK, `"values":`+fmt.Sprintf(c.stored, w.Name))
			same(t, c.running, w.running(c.name))
		}
		w.Do("GET /instances/yaml", nil).Want(http.StatusOK, "# large")
		w.Do("GET /instances/both/values", nil).Want(http.StatusOK,
			`{"path":"size","value":3,"layer":"values","overrides":[{"path":"size","value":2,"layer":"valuesYaml","line":1,`)
	})
}

func TestARefusedInstallLeavesNothingBehind(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		refuse := func(status int, cause string, changes object) {
			t.Helper()
			request := object{"name": "web", "chart": servertest.App}
			maps.Copy(request, changes)
			w.Do("POST /instances", request).Want(status, cause)
		}
		refuse(422, `"line":2`, object{"valuesYaml": "a: 1\n\tb: 2", "override": true})
		refuse(422, "values/conflict", object{"valuesYaml": "size: 2", "values": object{"size": 3}, "onConflict": "reject", "override": true})
		refuse(422, "nothing", object{"chart": "charts/nothing"})
		refuse(422, "elsewhere", object{"chart": "elsewhere/app"})
		refuse(422, "body.chart", object{"chart": ""})
		refuse(422, "9.9.9", object{"version": "9.9.9"})
		refuse(422, "body.name", object{"name": "Web_1"})
		refuse(422, "body.cluster", object{"cluster": "other"})
		refuse(422, "body.preset", object{"preset": "huge"})
		refuse(422, "body.timeout", object{"timeout": "soon"})
		refuse(422, "quota/exceeded", object{"values": object{"cpu": 3}})
		w.Do("GET /instances", nil).Want(http.StatusOK, `"items":[]`)
		same(t, nil, w.objects())

		w.deployed("web", nil)
		refuse(409, "already has an instance", nil)
	})
}

func TestAFailureCarriesItsCauseAndLeavesNoOrphan(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.deployed("web", object{"configs": []string{"old"}})
		failed := w.upgraded("web", object{"state": "image-pull-failed", "configs": []string{"failed"}}, instance.Failed)
		if !strings.Contains(failed.Operation.Cause, "example.com/app:1") || len(failed.Operation.Findings) == 0 {
			t.Errorf("no cause from the cluster: %+v", failed.Operation)
		}
		same(t, true, strings.Contains(string(w.helm("history", "web")), "example.com/app:1"))

		w.upgraded("web", object{"configs": []string{"new"}}, instance.Deployed)
		same(t, []string{"web", "web-new"}, w.objects())

		failed = w.upgraded("web", object{"hookState": "failed"}, instance.Failed)
		same(t, true, strings.Contains(failed.Operation.Cause, "web-prepare"))
		w.wantHistory("web", "superseded", "failed", "deployed", "failed")
		w.Uninstall("web")
		same(t, nil, w.objects())
		_, err := w.platform.Cluster.Client.BatchV1().Jobs(w.Name).Get(t.Context(), "web-prepare", metav1.GetOptions{})
		same(t, true, apierrors.IsNotFound(err))
	})
}

func TestASlowStartIsProgressUntilItIsCancelledOrTimesOut(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.Install("model", object{"state": "loading"}).Want(http.StatusAccepted)
		w.Until("model", func(i instance.Instance) bool { return strings.Contains(i.Operation.Progress, "model") })
		w.Do("PUT /instances/model", object{}).Want(http.StatusConflict, "pending-install")
		w.Do("POST /instances/model/cancel", nil).Want(http.StatusAccepted)
		same(t, "cancelled by admin", w.Await("model", instance.Failed).Operation.Cause)

		w.Do("PUT /instances/model", object{"timeout": "8s", "values": object{"state": "pulling"}}).Want(http.StatusAccepted)
		if cause := w.Await("model", instance.Failed).Operation.Cause; !strings.HasPrefix(cause, "not finished after 8 seconds: ") {
			t.Errorf("cause: %s", cause)
		}
		w.Do("PUT /instances/model", object{"values": object{"state": "loading"}}).Want(http.StatusAccepted)
		w.Uninstall("model")
		same(t, nil, w.objects())
	})
}

func TestStopFreesTheQuotaAndResumeIsChecked(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.deployed("model", object{"cpu": "1500m", "storage": "1Gi"})
		core := w.platform.Cluster.Client.CoreV1()
		before, _ := core.Secrets(w.Name).Get(t.Context(), "model", metav1.GetOptions{})
		w.Do("POST /instances/model/resume", nil).Want(http.StatusConflict, "not stopped")
		w.Do("POST /instances/model/stop", nil).Want(http.StatusAccepted)
		w.Await("model", instance.Stopped)

		w.deployed("other", object{"cpu": 1})
		var shares db.List[instance.Share]
		w.Do("GET /bindings/sandbox/shares", nil).Want(http.StatusOK).Into(&shares)
		var got []string
		for _, share := range shares.Items {
			got = append(got, fmt.Sprint(share.Instance, " cpu=", share.Used["requests.cpu"], " storage=", share.Used["requests.storage"], " ready=", share.Ready))
		}
		same(t, []string{"model cpu= storage=1Gi ready=0", "other cpu=1 storage= ready=1"}, got)

		w.Do("POST /instances/model/resume", nil).Want(http.StatusUnprocessableEntity, "quota/exceeded")
		w.Uninstall("other")
		w.Do("POST /instances/model/resume", nil).Want(http.StatusAccepted)
		w.Await("model", instance.Deployed)
		same(t, int32(1), w.deployment("model").Status.ReadyReplicas)
		after, _ := core.Secrets(w.Name).Get(t.Context(), "model", metav1.GetOptions{})
		same(t, before.Data, after.Data)
		w.wantHistory("model", "deployed")
	})
}

func TestAPresetIsALayerThatIsNeverStored(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		preset := func(yaml string) {
			w.Client.Do("PUT /presets/small?chart=charts/app", object{"valuesYaml": yaml, "defaultIn": []string{w.Name}}).Want(http.StatusOK)
		}
		preset("size: 5\ngreeting: preset")
		current := w.deployed("web", object{"greeting": "mine"})
		same(t, instance.Values{"greeting": "mine", "namespace": w.Name}, current.Values)
		w.Do("GET /instances/web/values", nil).Want(http.StatusOK, `{"path":"size","value":5,"layer":"preset small"`)

		preset("size: 6")
		same(t, "5 mine true", w.running("web"))
		w.Do("POST /checks", object{"name": "web", "values": current.Values}).Want(http.StatusOK, `{"path":"size","before":5,"after":6}`)
		w.Do("POST /checks", object{"name": "web", "values": current.Values, "preset": ""}).Want(http.StatusOK, `{"path":"size","before":5,"after":1}`)
	})
}

func TestAdoptAndFollowTheHelmProgram(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		const chart = "../servertest/app"
		w.helm("install", "web", chart, "--set=size=1")
		w.helm("upgrade", "web", chart, "--set=size=2", "--wait")
		w.Install("web", nil).Want(http.StatusConflict, "adopt")
		w.Do("POST /instances/nothing/adopt", nil).Want(http.StatusNotFound)
		w.Do("POST /instances/web/adopt", object{"chart": servertest.App}).Want(http.StatusCreated, `"revision":2`, `"values":{"size":2}`, `"status":"deployed"`)
		w.Do("POST /instances/web/adopt", nil).Want(http.StatusConflict)
		w.upgraded("web", object{"size": 3}, instance.Deployed)

		w.helm("upgrade", "web", chart, "--set=size=4", "--wait")
		w.Do("PUT /instances/web", object{"baseRevision": 3}).Want(http.StatusConflict, "latest is 4")
		w.Do("POST /instances/web/rollback", object{"revision": 1}).Want(http.StatusAccepted)
		w.Await("web", instance.Deployed)
		w.wantHistory("web", "superseded", "superseded", "superseded", "superseded", "deployed")

		w.helm("uninstall", "web", "--wait")
		w.upgraded("web", nil, instance.Deployed)
		w.wantHistory("web", "deployed")
		w.Do("POST /instances/web/forget", nil).Want(http.StatusNoContent)
		same(t, []string{"web"}, w.objects())
	})
}
