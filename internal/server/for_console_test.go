package server_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestWhoeverHoldsASessionLearnsWhyItEnded(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ended := func(session *servertest.Client, why string) {
			t.Helper()
			session.Do("GET /me", nil).Want(http.StatusUnauthorized)
			session.Do("GET /auth/methods", nil).Want(http.StatusOK, `"ended":"`+why+`"`)
		}
		ada, bob, cy, di := s.Admin.User("ada"), s.Admin.User("bob"), s.Admin.User("cy"), s.Admin.User("di")
		visitor(s).Do("GET /auth/methods", nil).Want(http.StatusOK).Without("ended")
		ada.Do("GET /auth/methods", nil).Want(http.StatusOK).Without("ended")
		ended(&servertest.Client{T: t, URL: s.URL, Token: "berth_unheard-of"}, "unknown")

		other, third := servertest.SignIn(t, s.URL, "ada"), servertest.SignIn(t, s.URL, "ada")
		third.Do("POST /auth/logout", nil).Want(http.StatusNoContent)
		ada.Do("PUT /me/password", object{"currentPassword": servertest.Password, "password": "another one"}).Want(http.StatusNoContent)
		s.Admin.Do("PATCH /users/ada", object{"password": "yet another one"}).Want(http.StatusOK)
		s.Admin.Do("PATCH /users/bob", object{"disabled": true}).Want(http.StatusOK)
		s.Admin.Do("DELETE /users/cy", nil).Want(http.StatusNoContent)
		for session, why := range map[*servertest.Client]string{third: "signed-out", other: "password-changed", ada: "password-reset", bob: "disabled", cy: "deleted"} {
			ended(session, why)
		}

		age := func(statement string, by time.Duration) {
			if _, err := s.DB.Exec(t.Context(), statement, db.Now().Add(-by)); err != nil {
				t.Fatal(err)
			}
		}
		age(`UPDATE tokens SET expires_at = $1 WHERE username = 'di'`, time.Hour)
		ended(di, "expired")
		servertest.SignIn(t, s.URL, "admin") // Each sign-in clears away what is old.
		ended(di, "expired")
		age(`UPDATE ended_sessions SET expires_at = $1`, 31*24*time.Hour)
		servertest.SignIn(t, s.URL, "admin")
		ended(di, "unknown")
	})
}

func TestASessionThatHasExpiredStaysSoAndItsCookieFillsNoLog(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ada, bob := s.Admin.User("ada"), s.Admin.User("bob")
		if _, err := s.DB.Exec(t.Context(), `UPDATE tokens SET expires_at = $1 WHERE username = 'ada'`, db.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
		for _, user := range []string{"ada", "bob"} {
			s.Admin.Do("PATCH /users/"+user, object{"disabled": true}).Want(http.StatusOK)
		}
		ada.Do("GET /auth/methods", nil).Want(http.StatusOK, `"ended":"expired"`)

		visitor(s).With("Cookie", "berth_session="+ada.Token).Do("GET /me", nil).Want(http.StatusUnauthorized)
		visitor(s).With("Cookie", "berth_session="+bob.Token).Do("GET /tokens", nil).Want(http.StatusUnauthorized)
		ada.Do("GET /users", nil).Want(http.StatusUnauthorized)
		wantActions(t, s.Admin, "outcome=denied", "list-tokens list-users")
	})
}

func TestUsersAreSearchedAndAnOwnerLearnsNoNewName(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for _, name := range []string{"lab", "annex"} {
			s.Admin.Do("POST /workspaces", object{"name": name}).Want(http.StatusCreated)
		}
		owner := s.Admin.Member("lab", "olu", "owner")
		s.Admin.Do("PUT /workspaces/annex/members/olu", object{"role": "viewer"}).Want(http.StatusOK)
		s.Admin.Member("annex", "anna", "viewer")
		s.Admin.Member("lab", "hanna", "viewer")
		s.Admin.User("jo_ann")

		s.Admin.Do("GET /users?search=ANN&limit=2", nil).Want(http.StatusOK, `"anna"`, `"next":"hanna"`).Without("admin\",", "jo_ann")
		s.Admin.Do("GET /users?search=ANN&after=hanna", nil).Want(http.StatusOK, "jo_ann").Without("olu")
		s.Admin.Do("GET /users?search=_", nil).Want(http.StatusOK, "jo_ann").Without("anna")

		const candidates = "GET /workspaces/lab/candidates?search="
		s.Admin.Do(candidates+"ann", nil).Want(http.StatusOK, `[{"username":"anna"},{"username":"jo_ann"}]`)
		owner.Do(candidates+"ann", nil).Want(http.StatusOK, `[{"username":"anna"}]`)
		owner.Do(candidates+"jo_ann", nil).Want(http.StatusOK, `"items":[]`)
		limited := tokenOf(owner, object{"name": "ci", "workspace": "lab"})
		limited.Do(candidates+"ann", nil).Want(http.StatusOK, `"items":[]`)

		owner.Do("GET /me", nil).Want(http.StatusOK, `"roles":{"annex":"viewer","lab":"owner"}`).Without("firstRun")
		limited.Do("GET /me", nil).Want(http.StatusOK, `"roles":{"lab":"owner"}`)
	})
}

func TestASilentClusterIsNoStepAndTheGuideCanBeEnded(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		if _, err := s.DB.Exec(t.Context(), `INSERT INTO clusters (name, server, public_url, credential_sealed, version, problem, checked_at, created_at, unreachable_since)
			VALUES ('away', '', '', $1, '', 'it does not answer', $2, $2, $2)`, []byte("none"), db.Now()); err != nil {
			t.Fatal(err)
		}
		s.Admin.Do("GET /first-run", nil).Want(http.StatusOK, `"name":"away","problem":"it does not answer"`).Without(`"done":true`)
		s.Admin.Do("GET /me", nil).Want(http.StatusOK, `"firstRun":true`)
		for range 2 {
			s.Admin.Do("DELETE /first-run", nil).Want(http.StatusNoContent)
		}
		s.Admin.Do("GET /me", nil).Want(http.StatusOK).Without("firstRun")
	})
}

func TestTheFirstRunEndsWithAReleaseThatRunsAndNeverComesBack(t *testing.T) {
	admin := servertest.Start(t, servertest.ConfigFor(dbtest.PostgresURL(t))).Admin
	w := servertest.Connect(admin, sandboxtest.Shared(t)).Workspace(object{"requests.cpu": "2"})
	steps := func() (run server.FirstRun) {
		admin.Do("GET /first-run", nil).Want(http.StatusOK).Into(&run)
		return run
	}
	w.Install("web", object{"state": "loading"}).Want(http.StatusAccepted)
	if run := steps(); !run.Cluster.Done || !run.Quota.Done || !run.Release.Done || run.Running.Done {
		t.Errorf("while it installs: %+v", run)
	}
	w.Do("POST /instances/web/cancel", nil).Want(http.StatusAccepted)
	w.Await("web", instance.Failed)
	if run := steps(); run.Release.Done || run.Running.Done {
		t.Errorf("after it failed: %+v", run)
	}
	admin.Do("GET /me", nil).Want(http.StatusOK, `"firstRun":true`)
	w.Uninstall("web")

	w.Install("web", nil).Want(http.StatusAccepted)
	sandboxtest.Eventually(t, func() error {
		if me := admin.Do("GET /me", nil).Body; strings.Contains(me, "firstRun") {
			return errors.New(me)
		}
		return nil
	})
	if run := steps(); !run.Running.Done {
		t.Errorf("once it runs: %+v", run)
	}
	w.Uninstall("web")
	admin.Do("GET /me", nil).Want(http.StatusOK).Without("firstRun")
}
