package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// wantActions reads the log two events at a time, and compares it oldest first.
func wantActions(t *testing.T, admin *servertest.Client, filter, want string) {
	t.Helper()
	var got []string
	for after := ""; ; {
		var page db.List[audit.Event]
		admin.Do("GET /audit?limit=2&"+filter+"&after="+after, nil).Want(http.StatusOK).Into(&page)
		for _, e := range page.Items {
			got = slices.Insert(got, 0, e.Action)
		}
		if after = page.Next; after == "" {
			break
		}
	}
	if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
		t.Errorf("%s: %s", filter, diff)
	}
}

func TestFiltersFindAllThatConcernsAWorkspaceOrAUser(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for _, name := range []string{"lab", "lab-2", "ada"} {
			s.Admin.Do("POST /workspaces", object{"name": name}).Want(http.StatusCreated)
		}
		ada := s.Admin.Member("lab", "ada", "deployer")
		s.Admin.Member("lab-2", "adam", "viewer")
		s.Admin.User("lab")
		ada.Do("POST /tokens", object{"name": "ci", "workspace": "lab"}).Want(http.StatusCreated)
		for _, name := range []string{"ada", " Ada", "adam"} {
			login(visitor(s), name, "a guess").Want(http.StatusUnauthorized)
		}
		s.Admin.Do("DELETE /users/ada", nil).Want(http.StatusNoContent)
		s.Admin.Do("DELETE /workspaces/lab-2", nil).Want(http.StatusNoContent)

		wantActions(t, s.Admin, "workspace=lab", "create-workspace put-member create-token delete-user")
		wantActions(t, s.Admin, "actor=ada", "login create-token login login")
		wantActions(t, s.Admin, "user=ada", "create-user login put-member create-token login login delete-user")
		wantActions(t, s.Admin, "user=adam", "create-user login put-member login delete-workspace")
		wantActions(t, s.Admin, "user=ada&workspace=lab&outcome=succeeded", "put-member create-token delete-user")
		wantActions(t, s.Admin, "user=a_a", "")
		wantActions(t, s.Admin, "user=%25&workspace=%5C", "")
		wantActions(t, s.Admin, "user=%5C", "")
	})
}

func TestFiltersFindEventsOfTheLastReleaseBehindManyNearMisses(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		rows := [][3]string{
			{"create-workspace", "/workspaces", `{"name":"lab"}`},
			{"create-user", "/users", `{"admin":"false","name":"ada","workspace":"lab"}`},
			{"update-user", "/users/ada", `{"lastOwnerOf":"annex, lab"}`},
			{"delete-registry", "/registries/old", `{"usedBy":"annex/lab, lab/web"}`},
			{"login", "/auth/login", `{"username":"ada"}`},
		}
		rows = append(rows, slices.Repeat([][3]string{{"create-workspace", "/workspaces", `{"name":"ada-lab"}`}}, 450)...)
		for i, row := range rows {
			if _, err := s.DB.Exec(t.Context(), `INSERT INTO audit_events (id, happened_at, actor, action, workspace, target, outcome, status, details, address, request_id)
				VALUES ($1, $2, '', $3, '', $4, 'succeeded', 200, $5, '', '')`, fmt.Sprintf("00%04d", i), db.Now(), row[0], row[1], row[2]); err != nil {
				t.Fatal(err)
			}
		}
		wantActions(t, s.Admin, "workspace=lab", "create-workspace create-user update-user delete-registry")
		wantActions(t, s.Admin, "user=ada", "create-user update-user login")
	})
}

func TestTheActionsAreThoseOfTheRoutesAndOfTheLog(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Admin.Do("GET /audit/actions", nil).Want(http.StatusOK, `"name":"put-binding"`, `"name":"sign-on"`).Without("list-users", `"check"`)
		s.Admin.User("ada").Do("GET /users", nil).Want(http.StatusForbidden)
		if err := s.Audit.Record(t.Context(), audit.Event{Action: "expire", Outcome: audit.Succeeded}); err != nil {
			t.Fatal(err)
		}
		s.Admin.Do("GET /audit/actions", nil).Want(http.StatusOK, `"name":"list-users"`, `"name":"expire"`)
	})
}
