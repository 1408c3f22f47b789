package lifecycle

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestAConfirmedUpgradeAppliesWhatWasReviewed(t *testing.T) {
	w := onSQLite(t)
	preset := func(greeting string) {
		w.Client.Do("PUT /presets/small?chart=charts/app", object{"valuesYaml": "greeting: " + greeting}).Want(http.StatusOK)
	}
	request := object{"name": "web", "preset": "small", "values": object{"size": 2}}
	review := func() {
		var checked report.Report
		w.Do("POST /checks", request).Want(http.StatusOK).Into(&checked)
		request["reviewed"] = checked.Basis
	}
	w.deployed("web", nil)
	preset("seen")
	review()
	preset("unseen")
	w.Do("PUT /instances/web", request).Want(http.StatusConflict, "the preset small has changed")

	review()
	w.upgraded("web", object{"size": 3}, instance.Deployed)
	w.Do("PUT /instances/web", request).Want(http.StatusConflict, "instance web has changed")

	review()
	w.Do("PUT /instances/web", request).Want(http.StatusAccepted)
	w.Await("web", instance.Deployed)
	same(t, "2 unseen true", w.running("web"))

	review()
	w.helmUninstall("web")
	w.Do("PUT /instances/web", request).Want(http.StatusConflict, "instance web has changed")

	request["chart"] = servertest.App
	review()
	w.platform.Publish(fstest.MapFS{"Chart.yaml": {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")}})
	w.Do("PUT /instances/web", request).Want(http.StatusConflict, "the chart has changed")
	request["reviewed"] = "nonsense"
	w.Do("PUT /instances/web", request).Want(http.StatusUnprocessableEntity, "body.reviewed")
}

func TestASecondIdenticalInstallIsAConflict(t *testing.T) {
	w := onSQLite(t)
	// The registry keeps the second request between its look at the name and its check, until the first has made its revision.
	archive, first, proceed := servertest.Archive(t, 1, "{apiVersion: v1, kind: Secret, metadata: {name: web}, immutable: true, stringData: {a: {{ randAlpha 9 }}}}"), make(chan struct{}), make(chan struct{})
	var pulls atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			_, _ = io.WriteString(w, "apiVersion: v1\nentries: {probe: [{version: 1.0.1, urls: [app.tgz]}]}")
			return
		}
		if pulls.Add(1) == 1 {
			close(first)
			<-proceed
		}
		_, _ = w.Write(archive)
	}))
	defer registry.Close()
	for _, name := range []string{"slow", "quick"} {
		w.Client.Do("POST /registries", object{"name": name, "url": registry.URL}).Want(http.StatusCreated)
	}
	second := make(chan servertest.Response)
	go func() {
		answer, _ := w.Try("POST /instances", object{"name": "web", "chart": "slow/probe"})
		second <- answer
	}()
	<-first
	w.Do("POST /instances", object{"name": "web", "chart": "quick/probe"}).Want(http.StatusAccepted)
	w.Await("web", instance.Deployed)
	close(proceed)
	(<-second).Want(http.StatusConflict, "already has an instance named web")
}
