package lifecycle

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/backup"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// whenFree is the body of an install or an upgrade that may wait. more are further fields.
func whenFree(name, cpu string, more ...object) object {
	body := object{"name": name, "chart": servertest.App, "values": object{"cpu": cpu}, "whenFree": true}
	for _, fields := range more {
		maps.Copy(body, fields)
	}
	return body
}

func wantWaiting(answer servertest.Response, position int) (waiting instance.Instance) {
	answer.Want(http.StatusAccepted, `"state":"waiting"`, fmt.Sprintf(`"position":%d`, position)).Into(&waiting)
	return waiting
}

func (w world) get(name string) (current instance.Instance) {
	w.t.Helper()
	w.Do("GET /instances/"+name, nil).Want(http.StatusOK).Into(&current)
	return current
}

func (w world) setCPUQuota(cpu string) { store{w}.setQuota(cpu) }

func positions(w servertest.Workspace) map[string]int {
	var list db.List[instance.InstanceSummary]
	w.Do("GET /instances", nil).Want(http.StatusOK).Into(&list)
	found := map[string]int{}
	for _, i := range list.Items {
		if i.Waits() {
			found[i.Name] = i.Position
		}
	}
	return found
}

func TestInstallsWaitInLineAndStartInOrderOnAnyReplica(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		heard, other := w.recordAnnouncements(), w.replica()
		w.Do("POST /instances", whenFree("holder", "1500m")).Want(http.StatusAccepted, `"state":"queued"`)
		w.Await("holder", instance.Deployed)
		w.Install("first", object{"cpu": "2"}).Want(refused, `"wait":{`, `"fix":{`)
		w.Do("POST /instances", whenFree("huge", "3")).Want(refused, `"fix":{`).Without(`"wait":{`)
		w.Do("POST /instances", whenFree("first", "2", object{"waitAtMost": "721h"})).Want(refused, "30 days")

		repeated := w.As(w.With("Idempotency-Key", "once"))
		request := whenFree("first", "2", object{"lifetime": "1h", "valuesYaml": "greeting: pinned"})
		first := wantWaiting(repeated.Do("POST /instances", request), 1)
		same(t, first.Operation.ID, wantWaiting(repeated.Do("POST /instances", request), 1).Operation.ID)
		same(t, "pending-install queued <nil> 24h0m0s", fmt.Sprint(first.Status, " ", first.Health.State, " ", first.ExpiresAt, " ", first.Operation.GivesUpAt.Sub(first.Operation.CreatedAt)))

		w.Do("GET /instances/first/diagnostics", nil).Want(http.StatusOK, `"revision":0`, "waits in line")
		w.Do("GET /instances/first/logs", nil).Want(http.StatusNotFound, "waits in line")

		// It would fit, but neither an ordinary request nor an owner's override passes.
		other.Install("small", object{"cpu": "500m"}).Want(refused, "quota/behind-in-line")
		other.Do("POST /instances", object{"name": "small", "chart": servertest.App, "values": object{"cpu": "500m"}, "override": true}).Want(refused, "quota/behind-in-line")
		other.Do("POST /instances", object{"name": "large", "chart": servertest.App, "values": object{"cpu": "1"}, "override": true}).Want(refused, "an override does not pass")
		wantWaiting(other.Do("POST /instances", whenFree("small", "500m")), 2)
		wantWaiting(w.Do("POST /instances", whenFree("last", "500m")), 3)
		other.Do("POST /instances/small/cancel", nil).Want(http.StatusAccepted, `"status":"failed"`, "cancelled by admin")
		same(t, map[string]int{"first": 1, "last": 2}, positions(w.Workspace))
		wantWaiting(w.Do("PUT /instances/small", whenFree("small", "500m")), 3)
		same(t, map[string]int{"first": 1, "last": 2, "small": 3}, positions(other))
		same(t, []string{"holder"}, w.objects())

		freed := time.Now()
		w.Uninstall("holder")
		started := other.Await("first", instance.Deployed)
		same(t, true, started.ExpiresAt.After(freed.Add(time.Hour)))
		same(t, first.Operation.ID, started.Operation.ID)
		same(t, "1 pinned true", w.running("first"))
		same(t, map[string]int{"last": 1, "small": 2}, positions(w.Workspace))

		w.setCPUQuota("3")
		w.Await("last", instance.Deployed)
		w.Await("small", instance.Deployed)
		w.wantHistory("first", "deployed")
		heard("operation.failed small", "operation.started first", "instance.expiring first", "operation.started last", "operation.started small")
		w.Client.Do("GET /audit?action=start-install", nil).Want(http.StatusOK, first.Operation.ID)
	})
}

func TestRequestsThatJoinAtOnceGetPlacesOfTheirOwn(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.deployed("holder", object{"cpu": "2"})
		var requests []func() (servertest.Response, error)
		for i, replicas := 0, []servertest.Workspace{w.Workspace, w.replica()}; i < 4; i++ {
			requests = append(requests, func() (servertest.Response, error) {
				return replicas[i%2].Try("POST /instances", whenFree(fmt.Sprint("app", i), "1"))
			})
		}
		same(t, []int{202, 202, 202, 202}, race(t, requests...))
		places := positions(w.Workspace)
		same(t, []int{1, 2, 3, 4}, slices.Sorted(maps.Values(places)))

		w.Uninstall("holder")
		for name, place := range places {
			if place <= 2 {
				w.Await(name, instance.Deployed)
			}
		}
		same(t, []int{1, 2}, slices.Sorted(maps.Values(positions(w.Workspace))))
		w.Client.Do("DELETE /workspaces/"+w.Name+"?removeInstances=true", nil).Want(http.StatusNoContent)
	})
}

func TestAnUpgradeThatWaitsLeavesTheInstanceAsItIs(t *testing.T) {
	w := onSQLite(t)
	w.deployed("holder", object{"cpu": "1"})
	w.deployed("app", object{"cpu": "1"})
	awaitHealth(w.Workspace, "app", "healthy")
	before := w.get("app")
	wantAsBefore := func(now instance.Instance) {
		t.Helper()
		now.Action, now.Position, now.Operation, now.Health.CheckedAt = "", 0, before.Operation, before.Health.CheckedAt
		same(t, before, now)
	}
	upgrade := func(more ...object) instance.Instance {
		return wantWaiting(w.Do("PUT /instances/app", whenFree("app", "2", more...)), 1)
	}

	waiting := upgrade(object{"valuesYaml": "greeting: unseen"})
	waiting.Report = before.Report
	wantAsBefore(waiting)
	w.Do("PUT /instances/app", object{}).Want(http.StatusConflict, "waits in line")
	w.As(w.Client.Member(w.Name, "vera", "viewer")).Do("GET /instances/app", nil).Want(http.StatusOK, `"position":1`, "first in line", "givesUpAt").Without("unseen")
	w.Do("POST /instances/app/cancel", nil).Want(http.StatusAccepted, "cancelled by admin")
	wantAsBefore(w.get("app"))

	upgrade(object{"waitAtMost": "1s"})
	contains(t, w.ended("app").Cause, "gave up after 1 second")
	wantAsBefore(w.get("app"))
	w.wantHistory("app", "deployed")

	upgrade()
	w.helm("rollback", "app", "1")
	contains(t, w.ended("app").Cause, "changed beside Berth")

	upgrade()
	w.expire("app")
	w.Until("app", func(i instance.Instance) bool { return i.Status == instance.Stopped })
	same(t, map[string]int{}, positions(w.Workspace))

	// The resume of an instance that has expired waits, and gets a new lifetime when it starts.
	w.upgraded("holder", object{"cpu": "2"}, instance.Deployed)
	resume := object{"whenFree": true, "lifetime": "2h"}
	same(t, instance.HealthQueued, wantWaiting(w.Do("POST /instances/app/resume", resume), 1).Health.State)
	w.Do("POST /instances/app/stop", nil).Want(http.StatusAccepted, `"status":"stopped"`, "cancelled by admin")
	wantWaiting(w.Do("POST /instances/app/resume", resume), 1)
	// As after a resume that has failed, the expiry has something to stop. That ends no waiting resume.
	_, err := w.server.DB.Exec(t.Context(), `UPDATE instances SET status = $1 WHERE name = 'app'`, instance.Failed)
	same(t, nil, err)
	w.Until("app", func(i instance.Instance) bool { return i.Status == instance.Stopped && i.Waits() })
	w.upgraded("holder", object{"cpu": "1"}, instance.Deployed)
	same(t, 2*time.Hour, time.Until(*w.Await("app", instance.Deployed).ExpiresAt).Round(time.Hour))

	upgrade()
	w.Uninstall("holder")
	same(t, instance.Values{"cpu": "2", "namespace": w.Name}, w.Await("app", instance.Deployed).Values)
	w.wantHistory("app", "superseded", "superseded", "deployed")
}

func TestAWaitOutlastsARestoreAndEndsWithTheRightsOfItsRequester(t *testing.T) {
	w := onSQLite(t)
	w.deployed("holder", object{"cpu": "2"})
	users := map[string]*servertest.Client{}
	for i, name := range []string{"demoted", "disabled", "revoked", "gone"} {
		users[name] = w.Member(w.Name, name, "deployer")
		asking := *users[name]
		if name == "revoked" {
			asking.Do("POST /tokens", object{"name": "ci"}).Want(http.StatusCreated).Into(&struct{ Token *string }{&asking.Token})
		}
		wantWaiting(w.As(&asking).Do("POST /instances", whenFree(name, "1")), i+1)
	}
	wantWaiting(w.Do("POST /instances", whenFree("lasting", "500m", object{"lifetime": "72h"})), 5)
	preset := " /presets/small?chart=" + servertest.App
	w.Client.Do("PUT"+preset, object{"valuesYaml": "size: 2"}).Want(http.StatusOK)
	wantWaiting(w.Do("POST /instances", whenFree("preset", "500m", object{"preset": "small"})), 6)
	wantWaiting(w.Do("POST /instances", whenFree("large", "2")), 7)
	w.Client.Do("DELETE"+preset, nil).Want(http.StatusConflict, w.Name+"/preset")
	w.Client.Do("DELETE"+preset+"&allowInUse=true", nil).Want(http.StatusNoContent)
	users["revoked"].Do("DELETE /tokens/ci", nil).Want(http.StatusNoContent)
	users["gone"].Do("POST /auth/logout", nil).Want(http.StatusNoContent)
	w.restoreFromBackup("the install of instance gone in workspace " + w.Name + " still waits in line")
	w.Workspace = w.replica()
	w.Do("PUT /members/demoted", object{"role": "viewer"}).Want(http.StatusOK)
	w.Client.Do("PATCH /users/disabled", object{"disabled": true}).Want(http.StatusOK)
	w.Client.Do("PUT /workspaces/"+w.Name, object{"maxLifetimeSeconds": 3600}).Want(http.StatusOK)
	w.setCPUQuota("1500m")
	w.Uninstall("holder")
	for name, cause := range map[string]string{
		"demoted": "may no longer deploy", "disabled": "has been disabled", "revoked": "has been revoked", "lasting": "at most 1 hour", "large": "can no longer make it run",
		"preset": "small",
	} {
		contains(t, w.Await(name, instance.Failed).Operation.Cause, cause)
	}
	w.Await("gone", instance.Deployed)
	same(t, []string{"gone"}, w.objects())
}

// restoreFromBackup stops the server, and puts back what it has stored.
func (w world) restoreFromBackup(told string) {
	w.t.Helper()
	ctx, path, storage := w.t.Context(), filepath.Join(w.t.TempDir(), "backup.db"), servertest.ConfigFor(w.location).Storage
	_, errWrite := backup.Write(ctx, w.server.DB, path)
	w.server.Stop()
	file, errRead := os.ReadFile(path)
	d, errOpen := storage.OpenDatabase(ctx)
	if err := errors.Join(errWrite, errRead, errOpen); err != nil {
		w.t.Fatal(err)
	}
	restored, err := storage.Restore(ctx, d, bytes.NewReader(file), backup.Options{Overwrite: true})
	if err := errors.Join(err, d.Close()); err != nil {
		w.t.Fatal(err)
	}
	contains(w.t, strings.Join(restored.Defused, "\n"), told)
	// The sandbox also has the namespaces of other tests.
	same(w.t, "", strings.Join(slices.DeleteFunc(restored.Differences, func(d string) bool { return !strings.Contains(d, "in workspace "+w.Name) }), "\n"))
}

func TestAWaitCoversOnlyTheLossThatWasShown(t *testing.T) {
	w := onSQLite(t)
	w.deployed("holder", object{"cpu": "1"})
	w.deployed("app", object{"cpu": "1", "storage": "1Gi"})
	w.Do("PUT /instances/app", whenFree("app", "2")).Want(refused, "would lose data", `"wait":{`)
	consent := object{"accept": []string{removed}}
	wantWaiting(w.Do("PUT /instances/app", whenFree("app", "2", consent)), 1)
	w.setCPUQuota("3")
	w.Await("app", instance.Deployed)
	store{w}.wantVolumes()

	// A claim that is no longer marked to be kept was not among what the user accepted.
	w.upgraded("app", object{"cpu": "2", "storage": "1Gi"}, instance.Deployed)
	w.mergeBeside("persistentvolumeclaims", "app", `{"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}}`)
	wantWaiting(w.Do("PUT /instances/app", whenFree("app", "3", object{"accept": []string{removed, unmounted}})), 1)
	w.mergeBeside("persistentvolumeclaims", "app", `{"metadata":{"annotations":{"helm.sh/resource-policy":null}}}`)
	w.setCPUQuota("4")
	contains(t, w.ended("app").Cause, "nobody has agreed to lose")
	store{w}.claim("app")
}
