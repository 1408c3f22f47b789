package lifecycle

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestOnlyAnOwnerOverridesACheckAndThatIsAudited(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		request := object{"name": "big", "chart": servertest.App, "values": object{"cpu": 3}}
		w.Do("POST /checks", request).Want(http.StatusOK, `"verdict":"fails"`, `"fix":`)
		request["override"] = true
		w.As(w.Member(w.Name, "dee", "deployer")).Do("POST /instances", request).Want(http.StatusForbidden, "owner")
		w.As(w.Member(w.Name, "olu", "owner")).Do("POST /instances", request).Want(http.StatusAccepted, `"overridden":true`)
		w.Client.Do("GET /audit?actor=olu&action=install", nil).Want(http.StatusOK, `"override":"quota/exceeded"`)
		same(t, true, strings.Contains(w.Await("big", instance.Failed).Operation.Cause, "quota"))
	})
}

func TestALocalChartCanBeCheckedButNotDeployed(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		folder := t.TempDir()
		w.helm("package", "../servertest/app", "--destination", folder)
		archive, err := os.ReadFile(filepath.Join(folder, "app-1.0.0.tgz"))
		if err != nil {
			t.Fatal(err)
		}
		w.Do("POST /checks", object{"name": "web", "chartArchive": archive}).Want(http.StatusOK, `"verdict":"runs"`)
		w.Do("POST /checks", object{"name": "web", "chartArchive": archive[:100]}).Want(http.StatusOK, `"verdict":"fails"`)
		w.Do("POST /instances", object{"name": "web", "chartArchive": archive}).Want(http.StatusUnprocessableEntity, "chartArchive")
	})
}

func TestRepeatedChecksFollowTheNamespace(t *testing.T) {
	w := onSQLite(t)
	request := object{"name": "web", "chart": servertest.App, "values": object{"cpu": 1}}
	for range 3 {
		w.Do("POST /checks", request).Want(http.StatusOK, `"verdict":"runs"`)
		w.platform.Cluster.Apply(t, w.Name, `{apiVersion: v1, kind: Secret, metadata: {name: web}}`)
		sandboxtest.Eventually(t, func() error {
			if answer := w.Do("POST /checks", request); !strings.Contains(answer.Body, "upgrade/not-owned") {
				return errors.New(answer.Body)
			}
			return nil
		})
		// The very next check must not fail on what is gone, however far the watch lags.
		if err := w.platform.Cluster.Client.CoreV1().Secrets(w.Name).Delete(t.Context(), "web", metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
	}
}

// race sends the requests at once, and returns their statuses in order of value.
func race(t *testing.T, requests ...func() (servertest.Response, error)) []int {
	statuses := make([]int, len(requests))
	var all sync.WaitGroup
	for i, request := range requests {
		all.Go(func() {
			answer, err := request()
			if err != nil {
				t.Error(err)
			}
			statuses[i] = answer.Status
		})
	}
	all.Wait()
	slices.Sort(statuses)
	return statuses
}

// slowInstall never gets past its hook, so only its hold, and no pod, takes its share.
func slowInstall(w servertest.Workspace, name string, values object) func() (servertest.Response, error) {
	values["hookState"] = "running"
	return func() (servertest.Response, error) {
		return w.Try("POST /instances", object{"name": name, "chart": servertest.App, "values": values})
	}
}

func TestOperationsInFlightHoldTheirQuotaOnEveryReplica(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		var requests []func() (servertest.Response, error)
		for i, replica := range slices.Repeat([]servertest.Workspace{w.Workspace, w.replica()}, 2) {
			requests = append(requests, slowInstall(replica, fmt.Sprint("app", i), object{"cpu": "1200m"}))
		}
		same(t, []int{202, 422, 422, 422}, race(t, requests...))

		var accepted db.List[instance.InstanceSummary]
		w.Do("GET /instances", nil).Into(&accepted)
		name := accepted.Items[0].Name
		w.Do("POST /instances/"+name+"/cancel", nil).Want(http.StatusAccepted)
		w.Await(name, instance.Failed)
		w.deployed("next", object{"cpu": "1200m"})
	})
}

func TestWorkspacesThatShareANodeAndThenLoseTheCluster(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Private(t, sandbox.Options{})
	w := newWorld(t, dbtest.SQLiteFile(t), cluster.Cluster)
	ours, theirs := w.platform.Workspace(object{}), w.platform.Workspace(object{})
	most := func() object { return object{"cpu": 10, "nodeSelector": object{"kubernetes.io/hostname": "node-1"}} }
	check := object{"name": "ours", "chart": servertest.App, "values": most()}

	same(t, []int{202, 422}, race(t, slowInstall(w.platform.Workspace(object{}), "a", object{"cpu": 10, "nodeSelector": object{"kubernetes.io/hostname": "node-2"}}),
		slowInstall(w.platform.Workspace(object{}), "b", object{"cpu": 10, "nodeSelector": object{"kubernetes.io/hostname": "node-2"}})))
	theirs.Install("confidential", most()).Want(http.StatusAccepted)
	ours.Do("POST /checks", check).Want(http.StatusOK, `"schedule/`).Without("confidential", theirs.Name)
	theirs.Await("confidential", instance.Deployed)
	ours.Do("POST /checks", check).Want(http.StatusOK, `"schedule/`).Without("confidential", theirs.Name)

	w.Install("waiting", object{"hookState": "running"}).Want(http.StatusAccepted)
	cluster.Sandbox.StopAPIServer()
	ours.Do("POST /checks", check).Want(http.StatusOK, `"verdict":"unknown"`)
	ours.Install("ours", nil).Want(http.StatusBadGateway, "cluster sandbox")
	ours.Do("GET /instances", nil).Want(http.StatusOK, `"items":[]`)
	theirs.Do("GET /instances/confidential/history", nil).Want(http.StatusOK, `"deployed"`)
	w.Until("waiting", func(i instance.Instance) bool {
		return strings.Contains(i.Operation.Progress, "waiting for cluster sandbox")
	})
}

func TestViewersSeeKeysAndNoContents(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.Do("POST /instances", object{"name": "web", "chart": servertest.App, "valuesYaml": "greeting: private-one"}).Want(http.StatusAccepted)
		w.Await("web", instance.Deployed)
		viewer := w.As(w.Member(w.Name, "vic", "viewer"))
		viewer.Do("GET /instances/web", nil).Want(http.StatusOK, `"greeting":"(hidden)"`, `"valuesHidden":true`).Without("private-")

		w.Do("PUT /instances/web", object{
			"valuesYaml": "greeting: private-two", "override": true,
			"values": object{"greeting": "private-three", "nodeSelector": object{"zone": "private-four!"}},
		}).Want(http.StatusAccepted, "private-two")
		same(t, true, strings.Contains(w.Await("web", instance.Failed).Operation.Cause, "private-four"))
		for _, path := range []string{"", "/history", "/values"} {
			w.Do("GET /instances/web"+path, nil).Want(http.StatusOK, "private-three")
			viewer.Do("GET /instances/web"+path, nil).Want(http.StatusOK, "greeting").Without("private-")
		}
		w.Client.Do("GET /audit", nil).Without("private-")
		same(t, false, strings.Contains(w.server.Logged(), "private-"))
		if !db.IsPostgresURL(w.location) {
			wantNoPlaintext(t, filepath.Dir(w.location), "private-")
		}
	})
}

func TestDiffsShowNoSecretData(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.deployed("web", object{"connection": "classified-one", "adminPassword": "classified-two"})
		w.upgraded("web", object{"connection": "classified-three", "adminPassword": "classified-four", "size": 2}, instance.Deployed)
		var history db.List[instance.Revision]
		w.Do("GET /instances/web/history", nil).Into(&history)
		latest := history.Items[0]
		same(t, "[{adminPassword (hidden) (hidden)} {connection (hidden) (hidden)} {size <nil> 2}]", fmt.Sprint(latest.Changes))
		same(t, false, strings.Contains(fmt.Sprint(latest.Diff), "classified"))
	})
}

func wantNoPlaintext(t *testing.T, folder, text string) {
	files, _ := filepath.Glob(filepath.Join(folder, "berth.db*"))
	for _, file := range files {
		if data, err := os.ReadFile(file); err != nil || strings.Contains(string(data), text) {
			t.Errorf("%s holds values in the clear (%v)", file, err)
		}
	}
	same(t, 3, len(files))
}

func TestARepeatedRequestActsOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		first, second := w.As(w.With("Idempotency-Key", "one")), w.As(w.replica().With("Idempotency-Key", "one"))
		install := func(w servertest.Workspace) func() (servertest.Response, error) {
			return func() (servertest.Response, error) {
				return w.Try("POST /instances", object{"name": "web", "chart": servertest.App})
			}
		}
		same(t, []int{202, 202, 202}, race(t, install(first), install(second), install(first)))
		w.Await("web", instance.Deployed)
		first.Install("another", nil).Want(http.StatusUnprocessableEntity, "different request")

		upgrader := w.As(w.With("Idempotency-Key", "two"))
		answer := upgrader.Do("PUT /instances/web", object{"values": object{"size": 2}}).Want(http.StatusAccepted)
		w.Await("web", instance.Deployed)
		upgrader.Do("PUT /instances/web", object{"values": object{"size": 2}}).Want(http.StatusAccepted, answer.Body)
		w.wantHistory("web", "superseded", "deployed")

		upgrade := func() (servertest.Response, error) { return w.Try("PUT /instances/web", object{"baseRevision": 2}) }
		same(t, []int{202, 409, 409}, race(t, upgrade, upgrade, upgrade))
	})
}

func TestOneUsersChecksAreLimitedAndAnothersGoOn(t *testing.T) {
	w := onSQLite(t)
	for i := 0; w.Do("POST /checks", object{}).Status != http.StatusTooManyRequests; i++ {
		if i == 5000 {
			t.Fatal("no limit was met")
		}
	}
	w.As(w.Member(w.Name, "dee", "deployer")).Do("POST /checks", object{"name": "web", "chart": servertest.App}).Want(http.StatusOK)
}
