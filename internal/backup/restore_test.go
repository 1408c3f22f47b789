package backup_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/backup"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func tokenOf(user *servertest.Client, name string) *servertest.Client {
	var issued struct{ Token string }
	user.Do("POST /tokens", object{"name": name}).Want(http.StatusCreated).Into(&issued)
	return &servertest.Client{T: user.T, URL: user.URL, Token: issued.Token}
}

func login(s *servertest.Server, username, password string) servertest.Response {
	return (&servertest.Client{T: s.Admin.T, URL: s.URL}).Do("POST /auth/login", object{"username": username, "password": password})
}

func TestWhatWasRevokedSinceTheBackupStaysRevoked(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ada, bob := s.Admin.User("ada"), s.Admin.User("bob")
		s.Admin.User("eve")
		s.Admin.User("gone")
		leaked, kept := tokenOf(ada, "leaked"), tokenOf(ada, "kept")
		s.Admin.Do("PATCH /users/ada", object{"admin": true}).Want(http.StatusOK)
		for _, path := range []string{"lab/members/ada", "lab/members/eve", "lost/members/ada"} {
			workspace, _, _ := strings.Cut(path, "/")
			s.Admin.Do("POST /workspaces", object{"name": workspace})
			s.Admin.Do("PUT /workspaces/"+path, object{"role": "deployer"}).Want(http.StatusOK)
		}
		file := write(t, s.DB)
		page := func(path string) *servertest.Client {
			return s.Admin.With("If-Match", s.Admin.Do("GET "+path, nil).Header.Get("ETag"))
		}
		userPage, memberPage := page("/users/bob"), page("/workspaces/lab/members/ada")

		ada.Do("DELETE /tokens/leaked", nil).Want(http.StatusNoContent)
		s.Admin.Do("PATCH /users/ada", object{"admin": false}).Want(http.StatusOK)
		s.Admin.Do("PATCH /users/bob", object{"disabled": true}).Want(http.StatusOK)
		s.Admin.Do("PATCH /users/eve", object{"password": "a new password"}).Want(http.StatusOK)
		s.Admin.Do("DELETE /users/gone", nil).Want(http.StatusNoContent)
		s.Admin.Do("PUT /workspaces/lab/members/ada", object{"role": "viewer"}).Want(http.StatusOK)
		s.Admin.Do("DELETE /workspaces/lab/members/eve", nil).Want(http.StatusNoContent)
		s.Admin.Do("DELETE /workspaces/lost", nil).Want(http.StatusNoContent)

		// The second time, the database that is overwritten is itself a restored one.
		for range 2 {
			if !must(open(t, file).Restore(t.Context(), s.DB, backup.Options{Overwrite: true})).Continued {
				t.Fatal("the database was not seen to continue the backup")
			}
			leaked.Do("GET /me", nil).Want(http.StatusUnauthorized)
			bob.Do("GET /me", nil).Want(http.StatusUnauthorized)
			kept.Do("GET /users", nil).Want(http.StatusForbidden)
			kept.Do("GET /workspaces/lab", nil).Want(http.StatusOK, `"role":"viewer"`)
			kept.Do("GET /workspaces/lost", nil).Want(http.StatusOK, `"role":"deployer"`)
			for _, name := range []string{"bob", "eve", "gone"} {
				login(s, name, servertest.Password).Want(http.StatusUnauthorized)
			}
			userPage.Do("PATCH /users/bob", object{"disabled": false}).Want(http.StatusPreconditionFailed)
			memberPage.Do("PUT /workspaces/lab/members/ada", object{"role": "deployer"}).Want(http.StatusPreconditionFailed)
			login(s, "eve", "a new password").Want(http.StatusOK)
			s.Admin.Do("GET /workspaces/lab/members/eve", nil).Want(http.StatusNotFound)
			s.Admin.Do("GET /audit?actor=ada&action=delete-token", nil).Want(http.StatusOK, "/tokens/leaked")
			s.Admin.Do("GET /audit?action=restore", nil).Want(http.StatusOK, `"outcome":"succeeded"`)
		}
	})
}

func TestARestoreLeavesAnAdmin(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		file := write(t, s.DB)
		heir := s.Admin.User("heir")
		s.Admin.Do("PATCH /users/heir", object{"admin": true}).Want(http.StatusOK)
		heir.Do("DELETE /users/admin", nil).Want(http.StatusNoContent)
		must(open(t, file).Restore(t.Context(), s.DB, backup.Options{Overwrite: true}))
		login(s, "admin", servertest.Password).Want(http.StatusUnauthorized)
		servertest.SignIn(t, s.URL, "heir").Do("GET /users/admin", nil).Want(http.StatusOK, `"disabled":true`)
	})
}

func TestWithoutTheOldDatabaseEveryTokenEnds(t *testing.T) {
	t.Parallel()
	first := servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t)))
	token := tokenOf(first.Admin.User("ada"), "ci").Token
	file := write(t, first.DB)

	// A server that was started afresh, and then given the backup, knows no more than an empty database.
	second := servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t)))
	must(open(t, file).Restore(t.Context(), second.DB, backup.Options{Overwrite: true}))
	(&servertest.Client{T: t, URL: second.URL, Token: token}).Do("GET /me", nil).Want(http.StatusUnauthorized)
	servertest.SignIn(t, second.URL, "ada").Do("GET /tokens", nil).Want(http.StatusOK, `"items":[]`)
}

func TestARestoreActsOnNothingAndListsTheDifferences(t *testing.T) {
	t.Parallel()
	config := servertest.ConfigFor(dbtest.SQLiteFile(t))
	s := servertest.Start(t, config)
	platform := servertest.Connect(s.Admin, sandboxtest.Shared(t))
	w := platform.Workspace(object{"requests.cpu": "1"})
	for _, name := range []string{"expiring", "removed", "renewed", "upgraded"} {
		w.Install(name, nil).Want(http.StatusAccepted)
		w.Await(name, instance.Deployed)
	}
	// The backup catches an uninstall that has yet to start, and a lifetime that is about to end.
	s.Stop()
	idle, url := onlyAnswering(t, config)
	w = w.As(servertest.SignIn(t, url, "admin"))
	w.Do("DELETE /instances/renewed", nil).Want(http.StatusAccepted)
	w.Do("POST /instances/expiring/extend", object{"lifetime": "1ms"}).Want(http.StatusOK)
	file := write(t, idle.DB)
	w.Do("POST /instances/expiring/extend", object{"lifetime": "100h"}).Want(http.StatusOK)

	s = servertest.Start(t, config)
	w = w.As(s.Admin)
	w.Uninstall("renewed")
	w.Uninstall("removed")
	w.Do("PUT /instances/upgraded", object{"values": object{"size": 2}}).Want(http.StatusAccepted)
	for _, name := range []string{"renewed", "unknown"} {
		w.Install(name, object{"greeting": "later"}).Want(http.StatusAccepted)
		w.Await(name, instance.Deployed)
	}
	w.Await("upgraded", instance.Deployed)
	w.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": "2"}, "grants": object{"priorityClasses": []string{"high"}}}).Want(http.StatusOK)
	platform.Admin = s.Admin
	later := platform.Workspace(nil).Name
	s.Stop()

	location := dbtest.SQLiteFile(t)
	config = servertest.ConfigFor(location)
	restored := must(config.Restore(t.Context(), dbtest.Open(t, location), bytes.NewReader(file), backup.Options{}))
	var got []string
	for _, line := range append(restored.Defused, restored.Differences...) {
		// Other tests share the cluster.
		if strings.Contains(line, w.Name) || strings.Contains(line, later) {
			summary, _, _ := strings.Cut(strings.TrimPrefix(line, "cluster sandbox: "), ": ")
			got = append(got, strings.NewReplacer(w.Name, "W", later, "LATER").Replace(summary))
		}
	}
	if diff := cmp.Diff([]string{
		"the uninstall of instance renewed in workspace W was unfinished",
		"instance expiring in workspace W may have been extended since",
		"workspace W has the quota requests.cpu at 1 here and at 2 on the cluster",
		"workspace W has the grant grants.berth.sh/priority-classes at none here and at high on the cluster",
		"namespace LATER belongs to a binding of workspace LATER that Berth does not know",
		"instance removed in workspace W has no release on the cluster",
		"instance renewed in workspace W was installed anew, and is at revision 1 (deployed) on the cluster",
		"instance upgraded in workspace W is at revision 1 here and at 2 (deployed) on the cluster",
		"release unknown in namespace W is unknown to Berth",
	}, got); diff != "" {
		t.Error(diff)
	}

	w = w.As(servertest.Start(t, config).Admin)
	if cause := w.Await("renewed", instance.Failed).Operation.Cause; !strings.Contains(cause, "not run again") {
		t.Errorf("the cause is %q", cause)
	}
	w.Do("POST /instances/renewed/stop", nil).Want(http.StatusAccepted, `"greeting":"later"`)
	w.Await("renewed", instance.Stopped)
	if left := time.Until(*w.Await("expiring", instance.Deployed).ExpiresAt); left < 23*time.Hour {
		t.Errorf("it expires in %s", left)
	}
}
