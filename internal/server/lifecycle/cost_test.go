package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/capacity"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/price"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/usage"
)

const pricesPath = "/clusters/sandbox/prices"

// hours charges five minutes anew, and words what was held meanwhile.
func (w world) hours(by usage.By) string {
	w.t.Helper()
	err := w.server.DB.Locked(w.t.Context(), "daily use", func(ctx context.Context) error {
		_, err := w.server.DB.Exec(ctx, `DELETE FROM daily_use`)
		if err == nil {
			_, err = w.server.DB.Exec(ctx, `INSERT INTO use_samples VALUES ('sandbox', $1) ON CONFLICT (cluster) DO UPDATE SET sampled_at = $1`, db.Now().Add(-time.Hour))
		}
		return err
	})
	if err := errors.Join(err, w.server.Usage.Sample(w.t.Context(), "sandbox")); err != nil {
		w.t.Fatal(err)
	}
	var list db.List[usage.DailyUse]
	w.Client.Do("GET /usage?total=true&by="+string(by), nil).Want(http.StatusOK).Into(&list)
	var rows []string
	for _, u := range list.Items {
		rows = append(rows, fmt.Sprintf("%s %.1f", u.Part(), 12*u.CPUHours))
	}
	return strings.Join(rows, ",")
}

func (w world) wantHours(by usage.By, want string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		if got := w.hours(by); got != want {
			return fmt.Errorf("CPUs by %s: got %q, want %q", by, got, want)
		}
		return nil
	})
}

func TestUseGoesToItsInstanceAndToWhoMadeItRun(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		ann, bob := w.As(w.server.Admin.Member(w.Name, "ann", "deployer")), w.As(w.server.Admin.Member(w.Name, "bob", "deployer"))
		ann.Install("web", object{"replicas": 2, "cpu": "500m"}).Want(http.StatusAccepted)
		w.Await("web", instance.Deployed)
		w.platform.Cluster.Apply(t, w.Name, `
{apiVersion: v1, kind: Pod, metadata: {name: waits}, spec: {nodeSelector: {pool: none}, containers: [{name: main, image: "app:1", resources: {requests: {cpu: 100m}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: stray}, spec: {containers: [{name: main, image: "app:1", resources: {requests: {cpu: 200m}}}]}}`)
		w.wantHours(usage.ByInstance, " 0.2,web 1.0")
		w.wantHours(usage.ByDeployer, " 0.2,ann 1.0")

		w.Do("POST /instances/web/stop", nil).Want(http.StatusAccepted)
		w.Await("web", instance.Stopped)
		bob.Do("POST /instances/web/resume", object{}).Want(http.StatusAccepted)
		w.Await("web", instance.Deployed)
		w.wantHours(usage.ByDeployer, " 0.2,bob 1.0")

		// A failed upgrade leaves the pods that ran.
		ann.Do("PUT /instances/web", object{"values": object{"replicas": 2, "cpu": "500m", "hookState": "failed"}}).Want(http.StatusAccepted)
		w.Await("web", instance.Failed)
		w.wantHours(usage.ByDeployer, " 0.2,bob 1.0")

		w.helm("rollback", "web", "1", "--no-hooks")
		w.wantHours(usage.ByDeployer, " 0.2,Helm 1.0")
	})
}

func cardChart(resource string) fstest.MapFS {
	return fstest.MapFS{
		"Chart.yaml":  {Data: []byte("{apiVersion: v2, name: cards, version: 1.0.0}")},
		"values.yaml": {Data: []byte("{replicas: 1}")},
		"templates/a.yaml": {Data: []byte(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec:
      containers: [{name: main, image: "app:1", resources: {limits: {cpu: 100m, memory: 1Gi, ` + resource + `: 1}}}]`)},
	}
}

func TestCardsArePricedCountedAndDrawn(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Private(t, sandbox.Options{NoNodes: true})
	w := newWorld(t, dbtest.SQLiteFile(t), cluster.Cluster)
	resource, admin := "nvidia.com/gpu", w.server.Admin
	// Two cards, each with two replicas.
	node := sandbox.NewNode("cards", map[string]string{"cpu": "4", "memory": "16Gi", resource: "4"})
	node.Labels[resource+".product"], node.Labels[resource+".replicas"] = "Big-SHARED", "2"
	cluster.AddNode(t, node)
	w.Do("PUT /bindings/sandbox", object{"quota": object{resource: "3"}}).Want(http.StatusOK)
	w.platform.Publish(cardChart(resource))
	ann, rival := admin.Member(w.Name, "ann", "deployer"), w.platform.Workspace(object{resource: "2"})
	request := func(replicas int) object {
		return object{"name": "chat", "chart": "charts/cards", "values": object{"replicas": replicas}}
	}
	costOf := func(replicas int) *report.Cost {
		var checked report.Report
		w.As(ann).Do("POST /checks", request(replicas)).Want(http.StatusOK).Into(&checked)
		return checked.Cost
	}
	same(t, nil, costOf(1))

	var prices price.Prices
	admin.With("If-None-Match", "*").Do("PUT "+pricesPath, object{"currency": "eur", "cpuHour": 1, "acceleratorHour": object{"Big": 2, "Bigg": 3}}).
		Want(http.StatusOK, "the cluster has no Bigg now").Into(&prices)
	if len(prices.Warnings) != 1 || !slices.Contains(prices.Types, "Big") || slices.Contains(prices.Unpriced, "Big") {
		t.Errorf("got %+v", prices)
	}
	ann.Do("GET "+pricesPath, nil).Want(http.StatusOK, `"currency":"EUR"`)
	admin.User("stranger").Do("GET "+pricesPath, nil).Want(http.StatusNotFound, "there is no cluster")
	admin.With("If-Match", `"old"`).Do("PUT "+pricesPath, object{"currency": "EUR"}).Want(http.StatusPreconditionFailed)
	for want, body := range map[string]object{
		"an hour of a CPU must be": {"currency": "EUR", "cpuHour": -1}, "an hour of Big must be": {"currency": "EUR", "acceleratorHour": object{"Big": 1e12}},
		"2 to 12 letters": {"currency": "=1+1"}, "a type has no spaces": {"currency": "EUR", "acceleratorHour": object{"Tesla T4": 1}},
	} {
		admin.Do("PUT "+pricesPath, body).Want(http.StatusUnprocessableEntity, want)
	}
	admin.Do("GET /audit?action=put-prices", nil).Want(http.StatusOK, `"key":"Big"`)

	// Each pod has a tenth of a CPU and half a card.
	same(t, &report.Cost{PerDay: 26.4, Currency: "EUR", Unpriced: []string{"memory"}}, costOf(1))
	w.As(ann).Do("POST /instances", request(1)).Want(http.StatusAccepted, `"perDay":26.4`)
	w.Await("chat", instance.Deployed)
	same(t, &report.Cost{PerDay: 264, Before: new(26.4), Currency: "EUR", Unpriced: []string{"memory"}}, costOf(10))

	w.wantHours(usage.ByAccelerator, " 0.1,Big 0.0")
	ann.Do("GET /usage.csv?by=accelerator&total=true", nil).Want(http.StatusOK, w.Name+",Big,0.000,0.04", ",EUR,memory")

	var seen capacity.Capacity
	w.As(ann).Do("GET /bindings/sandbox/capacity", nil).Want(http.StatusOK).Without(rival.Name).Into(&seen)
	held := capacity.SharedCards{Held: 0.5, Unmeasured: 0.5}
	same(t, []capacity.Sharing{{
		Resource: corev1.ResourceName(resource), Total: 2, Free: 1.5, SharedCards: held,
		Workspaces: []capacity.WorkspaceShare{{Workspace: w.Name, Ceiling: new(1.5), SharedCards: held}, {Ceiling: new(1.0)}},
	}}, seen.Sharing)

	sandboxtest.Eventually(t, func() error {
		scraped := httptest.NewRecorder()
		w.server.ServeHTTP(scraped, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		text := scraped.Body.String()
		if !strings.Contains(text, `berth_accelerators_held{resource="`+resource+`"} 0.5`) || strings.Contains(text, "berth_accelerators_idle{") || strings.Contains(text, w.Name) {
			return fmt.Errorf("the metrics are:\n%s", text)
		}
		return nil
	})
}
