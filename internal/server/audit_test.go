package server_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestChangesAndRefusalsAreAuditedWithoutSecrets(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Admin.Do("POST /workspaces", object{"name": "lab"})
		ada := s.Admin.User("ada")
		ada.Do("GET /me", nil)
		visitor(s).Do("GET /me", nil)
		ada.Do("GET /users", nil)
		ada.Do("GET /workspaces/lab", nil)
		s.Admin.Do("POST /users", object{"username": "ada", "password": servertest.Password})
		s.Admin.Do("POST /users", object{"username": "bob", "password": servertest.Password, "surplus": 1}).Without(servertest.Password)
		login(visitor(s), servertest.Password, "typed in the wrong field")

		var events db.List[audit.Event]
		answer := s.Admin.Do("GET /audit", nil).Without(servertest.Password, ada.Token)
		answer.Into(&events)
		var got []string
		for _, e := range slices.Backward(events.Items) {
			got = append(got, fmt.Sprintf("%s %s %s %d", e.Actor, e.Action, e.Outcome, e.Status))
		}
		want := []string{
			"admin login succeeded 200", "admin create-workspace succeeded 201", "admin create-user succeeded 201", "ada login succeeded 200",
			"ada list-users denied 403", "ada get-workspace denied 404",
			"admin create-user refused 409", "admin create-user refused 422", " login denied 401",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		s.Admin.Do("GET /audit?actor=ada&outcome=denied&workspace=lab&since=2020-01-01T00:00:00Z", nil).Want(http.StatusOK, "get-workspace").Without("list-users")
		s.Admin.Do("GET /audit?until=2020-01-01T00:00:00Z", nil).Want(http.StatusOK, `"items":[]`)
		if log := s.Logged() + plain(t, s.URL+"/metrics", http.StatusOK); strings.Contains(log, servertest.Password) || strings.Contains(log, ada.Token) {
			t.Errorf("a secret reached the log or the metrics:\n%s", log)
		}
	})
}

func TestBadRequestsGetAProblemThatNamesTheCause(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Admin.Do("POST /users", `{"username": `).Want(http.StatusBadRequest, "unexpected end")
		s.Admin.Do("POST /users", object{"username": "ada"}).Want(http.StatusUnprocessableEntity, "password")
		s.Admin.Do("POST /users", object{"username": "Ada L", "password": servertest.Password}).Want(http.StatusUnprocessableEntity, "body.username")
		s.Admin.Do("POST /users", object{"username": "a\x00", "password": servertest.Password}).Want(http.StatusUnprocessableEntity, "body.username")
		s.Admin.Do("POST /users", object{"username": strings.Repeat("a", 1<<20)}).Want(http.StatusRequestEntityTooLarge, "too large")
		s.Admin.Do("GET /users/%00", nil).Want(http.StatusBadRequest, "not text")
		s.Admin.Do("GET /users?after=%ff", nil).Want(http.StatusBadRequest, "not text")
		s.Admin.Do("GET /users?limit=0", nil).Want(http.StatusUnprocessableEntity, "query.limit")
		s.Admin.Do("GET /nothing", nil).Want(http.StatusNotFound, "no route")
		s.Admin.Do("PUT /users/admin", nil).Want(http.StatusMethodNotAllowed, "takes GET, PATCH, DELETE")
		s.Admin.With("Content-Type", "application/x-www-form-urlencoded").Do("POST /workspaces", object{"name": "lab"}).Want(http.StatusCreated)
	})
}

func TestAFullDiskIsNamed(t *testing.T) {
	s := servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t)))
	// SQLite answers as on a full disk once the file may not grow.
	if _, err := s.DB.Exec(t.Context(), `PRAGMA max_page_count = 1`); err != nil {
		t.Fatal(err)
	}
	for i := range 200 {
		if answer := s.Admin.Do("POST /workspaces", object{"name": fmt.Sprint("w", i), "description": strings.Repeat("x", 500)}); answer.Status != http.StatusCreated {
			answer.Want(http.StatusInsufficientStorage, "is full")
			s.Admin.Do("GET /workspaces/w0", nil).Want(http.StatusOK)
			return
		}
	}
	t.Fatal("the database never filled")
}

func TestProbesAndMetrics(t *testing.T) {
	database := dbtest.StartPostgres(t)
	s := servertest.Start(t, servertest.ConfigFor(database.URL))
	plain(t, s.URL+"/readyz", http.StatusOK)
	if id := s.Admin.With("X-Request-Id", "from-the-proxy").Do("DELETE /users/nobody", nil).Header.Get("X-Request-Id"); id != "from-the-proxy" {
		t.Errorf("request id %q", id)
	}
	s.Admin.Do("GET /audit", nil).Want(http.StatusOK, `"requestId":"from-the-proxy"`)
	if metrics := plain(t, s.URL+"/metrics", http.StatusOK); !strings.Contains(metrics, `_count{route="DELETE /api/v1/users/{user}",status="404"} 1`) {
		t.Errorf("the request was not counted:\n%s", metrics)
	}

	database.Crash()
	plain(t, s.URL+"/healthz", http.StatusOK)
	plain(t, s.URL+"/readyz", http.StatusServiceUnavailable)
	s.Admin.Do("GET /me", nil).Want(http.StatusServiceUnavailable, "database")
	database.Start()
	sandboxtest.Eventually(t, func() error {
		if answer := s.Admin.Do("GET /me", nil); answer.Status != http.StatusOK {
			return errors.New(answer.Body)
		}
		return nil
	})
}

func plain(t *testing.T, url string, status int) string {
	t.Helper()
	answer, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = answer.Body.Close() }()
	body, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != status {
		t.Fatalf("%s: status %d, want %d: %s, %v", url, answer.StatusCode, status, body, err)
	}
	return string(body)
}
