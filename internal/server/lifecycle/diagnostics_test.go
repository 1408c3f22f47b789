package lifecycle

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/instance"
)

func TestDiagnosticsLogsAndCapacityByRole(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.platform.Publish(os.DirFS("../../../charts/web-app"))
		w.Do("POST /instances", object{"name": "web", "chart": "charts/web-app", "valuesYaml": `
podAnnotations: {sandbox.berth.sh/state: out-of-memory}
image: {repository: hidden-name}
resources:
  limits:
    memory: 321Mi
`}).Want(http.StatusAccepted)
		failed := w.Await("web", instance.Failed).Operation
		if cited := failed.Findings[0].Values; !strings.Contains(failed.Cause, "ran out of memory") || len(cited) != 1 || cited[0].Layer != "valuesYaml" || cited[0].Line != 6 {
			t.Errorf("the operation failed with %q, and points at %+v", failed.Cause, cited)
		}
		w.Do("GET /bindings/sandbox/shares", nil).Want(http.StatusOK, `"pods":2,"ready":0`)

		var found diagnose.Diagnostics
		w.Do("GET /instances/web/diagnostics", nil).Want(http.StatusOK, "run/out-of-memory", "log: loading weights").Into(&found)
		if cited := found.Report.Findings[0].Values; len(cited) != 1 || cited[0].Path != "resources.limits.memory" || cited[0].Line != 6 {
			t.Errorf("the finding points at %+v", cited)
		}
		logs := w.Do("GET /instances/web/logs?previous=true&pod="+found.Pods[0].Name, nil).Want(http.StatusOK, "starting web from hidden-name")
		if kind := logs.Header.Get("Content-Type"); kind != "text/plain; charset=utf-8" {
			t.Errorf("logs are %s", kind)
		}
		w.Do("GET /instances/web/logs?container=nothing", nil).Want(http.StatusNotFound, "it has web")
		w.Do("GET /bindings/sandbox/capacity", nil).Want(http.StatusOK, `"holders"`)

		viewer := w.As(w.server.Admin.Member(w.Name, "vera", "viewer"))
		viewer.Do("GET /instances/web/diagnostics", nil).Want(http.StatusOK, "run/out-of-memory", "resources.limits.memory").Without("321Mi", "hidden-name", "loading weights")
		viewer.Do("GET /instances/web/logs", nil).Want(http.StatusForbidden)
		viewer.Do("GET /bindings/sandbox/capacity", nil).Want(http.StatusOK, `"node-1"`).Without(`"holders"`)
	})
}
