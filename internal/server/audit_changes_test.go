package server_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func lastChanges(admin *servertest.Client, action string) []audit.Change {
	var events db.List[audit.Event]
	admin.Do("GET /audit?limit=1&action="+action, nil).Want(http.StatusOK).Without("private").Into(&events)
	return events.Items[0].Changes
}

func wantChanges(admin *servertest.Client, action string, want ...string) {
	admin.T.Helper()
	var got []string
	for _, c := range lastChanges(admin, action) {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(c.Field, " ", c.Key, " ", c.Kind, " ", c.From, " ", c.To)), " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		admin.T.Errorf("%s: %s", action, diff)
	}
}

func TestAnEventSaysWhatChangedAndOnlyIfItDid(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		admin := s.Admin
		admin.Do("POST /workspaces", object{"name": "lab", "description": "old"}).Want(http.StatusCreated)
		admin.Do("PUT /workspaces/lab", object{"lifetimeSeconds": 3600}).Want(http.StatusOK)
		wantChanges(admin, "update-workspace", "description removed old", "lifetimeSeconds changed 0 3600")
		admin.Do("PUT /workspaces/lab", object{"lifetimeSeconds": 3600}).Want(http.StatusOK)
		wantChanges(admin, "update-workspace")

		ada := admin.Member("lab", "ada", "owner")
		wantChanges(admin, "put-member", "role lab added owner")
		admin.Do("PUT /workspaces/lab/members/ada", object{"role": "viewer"}).Want(http.StatusConflict)
		wantChanges(admin, "put-member")
		admin.Do("PUT /workspaces/lab/members/ada?allowNoOwner=true", object{"role": "viewer"}).Want(http.StatusOK)
		wantChanges(admin, "put-member", "role lab changed owner viewer")
		admin.Do("DELETE /workspaces/lab/members/ada", nil).Want(http.StatusNoContent)
		wantChanges(admin, "delete-member", "role lab removed viewer")

		ada.Do("PUT /me/password", object{"currentPassword": servertest.Password, "password": "private one"}).Want(http.StatusNoContent)
		wantChanges(admin, "change-password", "password changed")
		admin.Do("PATCH /users/admin", object{"admin": false}).Want(http.StatusConflict)
		wantChanges(admin, "update-user")
		admin.Do("PATCH /users/ada", object{"admin": true, "disabled": false, "password": "private two"}).Want(http.StatusOK)
		wantChanges(admin, "update-user", "password changed", "admin changed false true")

		pool := description("example.com", "Pool", "pools")
		admin.Do("POST /kinds", pool).Want(http.StatusCreated)
		wantChanges(admin, "create-kind", "description added")
		admin.Do("POST /kinds", object{"yaml": pool["yaml"].(string) + "# private"}).Want(http.StatusConflict)
		wantChanges(admin, "create-kind")
		admin.Do("PUT /kinds/pools.example.com", pool).Want(http.StatusOK)
		wantChanges(admin, "put-kind")
		admin.Do("PUT /kinds/pools.example.com", object{"yaml": pool["yaml"].(string) + "# private"}).Want(http.StatusOK)
		wantChanges(admin, "put-kind", "description changed")

		admin.Do("PUT /webhook", object{"url": "http://127.0.0.1:1/private-one"}).Want(http.StatusOK)
		wantChanges(admin, "put-webhook", "host added 127.0.0.1:1")
		admin.Do("PUT /webhook", object{"url": "http://127.0.0.1:1/private-two"}).Want(http.StatusOK)
		wantChanges(admin, "put-webhook", "url changed")
		admin.Do("DELETE /webhook", nil).Want(http.StatusNoContent)
		wantChanges(admin, "delete-webhook", "host removed 127.0.0.1:1")
	})
}

func TestChangesOnAClusterAreAuditedWithoutContents(t *testing.T) {
	cluster := sandboxtest.Shared(t)
	admin := servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t))).Admin
	w := servertest.Connect(admin, cluster).Workspace(object{"requests.cpu": "2", "pods": "9"})
	wantChanges(admin, "put-binding", "quota pods added 9", "quota requests.cpu added 2", "podSecurity added baseline", "isolated added true")
	w.Do("PUT /bindings/sandbox", object{"quota": object{"cpu": "4"}, "limits": object{"container": object{"max": object{"cpu": "2"}}}, "grants": object{"taints": []string{"gpu"}}}).Want(http.StatusOK)
	wantChanges(admin, "put-binding", "quota pods removed 9", "quota requests.cpu changed 2 4", "limits.container.max cpu added 2", "grants.taints gpu added")

	w.Do("PUT /bindings/sandbox/secrets/hub", object{"data": object{"a": "private", "b": "private", "same": "private"}}).Want(http.StatusOK)
	w.Do("PUT /bindings/sandbox/secrets/hub", object{"data": object{"a": "private 2", "c": "private", "same": "private"}}).Want(http.StatusOK)
	wantChanges(admin, "put-secret", "keys a changed", "keys b removed", "keys c added")
	many := object{}
	for i := range 60 {
		many[fmt.Sprint("key", i)] = "private"
	}
	w.Do("PUT /bindings/sandbox/secrets/many", object{"data": many}).Want(http.StatusOK)
	if changes := lastChanges(admin, "put-secret"); len(changes) != 51 || changes[50].To != "10" {
		t.Errorf("a Secret of 60 keys gave %d changes", len(changes))
	}

	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	admin.Do("PATCH /clusters/sandbox", object{"kubeconfig": string(kubeconfig), "publicUrl": "https://127.0.0.1:1?private"}).Want(http.StatusOK)
	wantChanges(admin, "update-cluster", "credentials changed", "publicUrl added https://127.0.0.1:1")
	var registry struct{ URL string }
	admin.Do("GET /registries/charts", nil).Into(&registry)
	admin.Do("PUT /registries/charts", object{"url": registry.URL, "plainHttp": true, "charts": []string{"app"}, "username": "private", "password": "private"}).Want(http.StatusOK)
	wantChanges(admin, "update-registry", "charts app added", "credentials added")

	const preset = "PUT /presets/small?chart=" + servertest.App
	admin.Do(preset, object{"valuesYaml": "greeting: private"}).Want(http.StatusOK)
	admin.Do(preset, object{"valuesYaml": "greeting: private 2", "defaultIn": []string{w.Name}}).Want(http.StatusOK)
	wantChanges(admin, "put-preset", "defaultIn "+w.Name+" added", "values greeting changed")
	admin.Do("GET /audit?workspace="+w.Name, nil).Want(http.StatusOK, "put-preset")

	w.Install("web", object{"connection": "private", "size": 2}).Want(http.StatusAccepted)
	w.Await("web", instance.Deployed)
	w.Do("PUT /instances/web", object{"values": object{"connection": "private 2", "replicas": 1}}).Want(http.StatusAccepted)
	wantChanges(admin, "upgrade", "values connection changed", "values replicas added", "values size removed")
	w.Await("web", instance.Deployed)
	w.Do("POST /instances/web/rollback", nil).Want(http.StatusAccepted)
	wantChanges(admin, "rollback", "values connection changed", "values replicas removed", "values size added")
	w.Await("web", instance.Deployed)
	w.Do("POST /instances/web/extend", object{"lifetime": "2h"}).Want(http.StatusOK)
	first := lastChanges(admin, "extend")[0].To
	w.Do("POST /instances/web/extend", object{"lifetime": "0"}).Want(http.StatusOK)
	wantChanges(admin, "extend", "expiresAt removed "+first)
}

func TestAnUpgradeSaysWhichChartItTookAndARegistryWhoseDefaultsWentWithIt(t *testing.T) {
	admin := servertest.Start(t, servertest.ConfigFor(dbtest.PostgresURL(t))).Admin
	platform := servertest.Connect(admin, sandboxtest.Shared(t))
	w := platform.Workspace(object{"requests.cpu": "2"})
	publish := func(name, version, text string) {
		platform.Publish(fstest.MapFS{
			"Chart.yaml":       {Data: fmt.Appendf(nil, "{apiVersion: v2, name: %s, version: %s}", name, version)},
			"values.yaml":      {Data: []byte("text: " + text)},
			"templates/a.yaml": {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {text: {{ quote .Values.text }} } }")},
		})
	}
	publish("note", "1.0.0", "first")
	publish("note", "1.1.0", "second")
	publish("memo", "1.1.0", "third")
	admin.Do("PUT /presets/short?chart=charts/note", object{"valuesYaml": "text: private"}).Want(http.StatusOK)
	w.Do("POST /instances", object{"name": "web", "chart": "charts/note", "version": "1.0.0"}).Want(http.StatusAccepted)
	upgrade := func(request object, want ...string) {
		t.Helper()
		w.Await("web", instance.Deployed)
		w.Do("PUT /instances/web", request).Want(http.StatusAccepted)
		wantChanges(admin, "upgrade", want...)
	}
	upgrade(object{"version": "1.1.0", "preset": "short"}, "version changed 1.0.0 1.1.0", "preset added short")
	upgrade(object{"chart": "charts/memo", "preset": ""}, "chart changed charts/note charts/memo", "preset removed short")
	w.Await("web", instance.Deployed)
	w.Uninstall("web")

	admin.Do("PUT /presets/short?chart=charts/note", object{"valuesYaml": "text: private", "defaultIn": []string{w.Name}}).Want(http.StatusOK)
	admin.Do("DELETE /registries/charts", nil).Want(http.StatusNoContent)
	wantChanges(admin, "delete-registry", "defaultIn "+w.Name+" removed")
	admin.Do("GET /audit?workspace="+w.Name, nil).Want(http.StatusOK, "delete-registry")
}

func TestAnEventNamesOnlySoManyValues(t *testing.T) {
	many := map[string]any{}
	for i := range 60 {
		many[fmt.Sprint("key", i)] = i
	}
	var diff audit.Diff
	if diff.Values(nil, many); len(diff) != 51 || diff[50].To != "10" {
		t.Errorf("got %v", diff)
	}
}
