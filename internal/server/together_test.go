package server_test

import (
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// refuseEvents makes the database refuse to store audit events of which the condition is true, until undo is called.
func refuseEvents(t *testing.T, s *servertest.Server, condition string) (undo func()) {
	run := func(statements ...string) {
		for _, statement := range statements {
			if _, err := s.DB.Exec(t.Context(), statement); err != nil {
				t.Fatal(err)
			}
		}
	}
	if s.DB.Postgres() {
		run(`ALTER TABLE audit_events ADD CONSTRAINT refusal CHECK (NOT (` + condition + `)) NOT VALID`)
		return func() { run(`ALTER TABLE audit_events DROP CONSTRAINT refusal`) }
	}
	run(`CREATE TRIGGER refusal BEFORE INSERT ON audit_events WHEN (SELECT ` + condition + ` FROM (SELECT NEW.outcome AS outcome, NEW.status AS status))
		BEGIN SELECT raise(ABORT, 'refused'); END`)
	return func() { run(`DROP TRIGGER refusal`) }
}

func TestNoChangeIsStoredWithoutItsEvent(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Admin.Do("POST /workspaces", object{"name": "lab"}).Want(http.StatusCreated)
		ada := s.Admin.User("ada")
		undo := refuseEvents(t, s, `outcome = 'succeeded'`)
		for request, body := range map[string]any{
			"POST /workspaces":                object{"name": "other"},
			"PUT /workspaces/lab/members/ada": object{"role": "owner"},
			"PATCH /users/ada":                object{"disabled": true},
			"POST /tokens":                    object{"name": "ci"},
			"POST /auth/login":                object{"username": "ada", "password": servertest.Password},
			"POST /auth/logout":               nil,
			"PUT /webhook":                    object{"url": s.URL},
		} {
			s.Admin.Do(request, body).Want(http.StatusInternalServerError)
		}
		undo()
		s.Admin.Do("GET /workspaces", nil).Want(http.StatusOK).Without("other")
		ada.Do("GET /workspaces/lab", nil).Want(http.StatusNotFound)
		s.Admin.Do("GET /tokens", nil).Want(http.StatusOK, `"items":[]`)
		s.Admin.Do("GET /webhook", nil).Want(http.StatusOK, `"host":""`)
	})
}

// A server that is killed before it answers never stores the answer's status, and here none can be stored.
func TestAChangeKeepsItsEventIfTheServerGetsNoFurther(t *testing.T) {
	t.Parallel()
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		w := servertest.Connect(s.Admin, sandboxtest.Shared(t)).Workspace(object{})
		refuseEvents(t, s, `status <> 0`)
		newest := func(texts ...string) {
			t.Helper()
			s.Admin.Do("GET /audit?limit=1", nil).Want(http.StatusOK, texts...).Without(`"status"`)
		}
		s.Admin.Do("POST /users", object{"username": "ada", "password": servertest.Password}).Want(http.StatusCreated)
		newest(`"create-user"`, `"succeeded"`, `"name":"ada"`)
		ada := servertest.SignIn(t, s.URL, "ada")
		newest(`"login"`, `"succeeded"`, `"actor":"ada"`)
		ada.Do("PUT /me/password", object{"currentPassword": "a guess", "password": "a new password"}).Want(http.StatusUnprocessableEntity)
		newest(`"change-password"`, `"started"`)

		w.Do("PUT /bindings/sandbox/secrets/hub", object{"data": object{"a": "b"}}).Want(http.StatusOK)
		newest(`"put-secret"`, `"started"`, "/secrets/hub")
		w.Do("POST /bindings/sandbox/kubeconfig", nil).Want(http.StatusOK)
		newest(`"create-kubeconfig"`, `"started"`)
		w.Do("PUT /bindings/sandbox", object{}).Want(http.StatusOK)
		newest(`"put-binding"`, `"started"`)

		w.Install("web", nil).Want(http.StatusAccepted)
		s.Admin.Do("GET /audit?action=install", nil).Want(http.StatusOK, `"succeeded"`, `"operation":`, `"chart":"charts/app"`).Without(`"status"`)
		w.Await("web", instance.Deployed)
	})
}

func TestNoClusterIsChangedWithoutAnEvent(t *testing.T) {
	t.Parallel()
	s, cluster := servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t))), sandboxtest.Shared(t)
	w := servertest.Connect(s.Admin, cluster).Workspace(object{})
	refuseEvents(t, s, `TRUE`)
	w.Do("POST /bindings/sandbox/kubeconfig", nil).Want(http.StatusInternalServerError)
	w.Do("PUT /bindings/sandbox/secrets/hub", object{"data": object{"a": "b"}}).Want(http.StatusInternalServerError)
	if _, err := cluster.Client.CoreV1().Secrets(w.Name).Get(t.Context(), "hub", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the Secret was stored: %v", err)
	}
}
