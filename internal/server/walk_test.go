package server_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/server/servertest"
)

type object = servertest.Object

func TestMain(m *testing.M) { servertest.Main(m) }

// admitted lists, for each rule, the callers that get past it.
var admitted = map[string][]string{
	"anyone":    {"visitor", "stranger", "viewer", "deployer", "owner", "admin", "token here", "token elsewhere"},
	"signed-in": {"stranger", "viewer", "deployer", "owner", "admin", "token here", "token elsewhere"},
	"account":   {"stranger", "viewer", "deployer", "owner", "admin"},
	"viewer":    {"viewer", "deployer", "owner", "admin", "token here"},
	"deployer":  {"deployer", "owner", "admin", "token here"},
	"owner":     {"owner", "admin", "token here"},
	"admin":     {"admin"},
}

// public is every route that may need no sign-in. A new one must be added here on purpose.
var public = regexp.MustCompile(`^(POST /auth/login|GET /auth/.*|POST /auth/oidc/.*|GET /codes|GET /resources)$`)

func TestEveryRouteAppliesItsRuleToEveryRole(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		callers := everyKindOfCaller(s)
		var document struct {
			Paths map[string]map[string]struct {
				Rule string `json:"x-rule"`
			}
		}
		callers["visitor"].Do("GET /openapi.json", nil).Want(http.StatusOK).Into(&document)
		if len(document.Paths) < 30 {
			t.Fatalf("the document has only %d paths", len(document.Paths))
		}
		for path, operations := range document.Paths {
			for method, operation := range operations {
				route := strings.ToUpper(method) + " " + path
				checkRule(t, route, operation.Rule)
				for name, caller := range callers {
					checkAnswer(t, route, operation.Rule, name, caller)
				}
			}
		}
	})
}

func everyKindOfCaller(s *servertest.Server) map[string]*servertest.Client {
	callers := map[string]*servertest.Client{"visitor": {T: s.Admin.T, URL: s.URL}}
	for workspace, name := range map[string]string{"here": "token here", "elsewhere": "token elsewhere"} {
		s.Admin.Do("POST /workspaces", object{"name": workspace}).Want(http.StatusCreated)
		callers[name] = tokenOf(s.Admin, object{"name": workspace, "workspace": workspace})
	}
	// API tokens, because the walk signs every session out.
	callers["admin"] = tokenOf(s.Admin, object{"name": "walk"})
	callers["stranger"] = tokenOf(s.Admin.Member("elsewhere", "stranger", "owner"), object{"name": "walk"})
	for _, role := range []string{"viewer", "deployer", "owner"} {
		callers[role] = tokenOf(s.Admin.Member("here", role, role), object{"name": "walk"})
	}
	return callers
}

func tokenOf(user *servertest.Client, request object) *servertest.Client {
	var made struct{ Token string }
	user.Do("POST /tokens", request).Want(http.StatusCreated).Into(&made)
	return &servertest.Client{T: user.T, URL: user.URL, Token: made.Token}
}

func checkRule(t *testing.T, route, rule string) {
	t.Helper()
	inWorkspace, byRole := strings.Contains(route, "{workspace}"), slices.Contains([]string{"viewer", "deployer", "owner"}, rule)
	switch {
	case admitted[rule] == nil:
		t.Errorf("%s has no rule", route)
	case rule == "anyone" && !public.MatchString(route):
		t.Errorf("%s needs no sign-in", route)
	case strings.Contains(route, "/workspaces/{") && !inWorkspace, byRole && !inWorkspace, inWorkspace && !byRole && rule != "admin":
		t.Errorf("%s: rule %s does not go with its path", route, rule)
	case rule == "viewer" && !strings.HasPrefix(route, "GET "):
		t.Errorf("%s lets a viewer change something", route)
	}
}

var parameters = regexp.MustCompile(`\{\w+\}`)

func checkAnswer(t *testing.T, route, rule, name string, caller *servertest.Client) {
	t.Helper()
	allowed := slices.Contains(admitted[rule], name)
	// With no body and no real name, this is the only request that would change anything.
	if allowed && route == "DELETE /workspaces/{workspace}" {
		return
	}
	answer := caller.Do(parameters.ReplaceAllString(strings.ReplaceAll(route, "{workspace}", "here"), "nothing"), nil)
	hidden := answer.Status == http.StatusNotFound && strings.Contains(answer.Body, `no workspace \"here\"`)
	var ok bool
	switch {
	case allowed:
		ok = !hidden && answer.Status != http.StatusUnauthorized && answer.Status != http.StatusForbidden && answer.Status < http.StatusInternalServerError
	case name == "visitor":
		ok = answer.Status == http.StatusUnauthorized
	case strings.Contains(route, "{workspace}") && (name == "stranger" || name == "token elsewhere"):
		ok = hidden
	default:
		ok = answer.Status == http.StatusForbidden
	}
	if !ok {
		t.Errorf("%s (rule %s) as %s: %d %s", route, rule, name, answer.Status, answer.Body)
	}
	if kind := answer.Header.Get("Content-Type"); answer.Status >= http.StatusBadRequest && kind != "application/problem+json" {
		t.Errorf("%s as %s: an error of type %q", route, name, kind)
	}
}

func TestAStrangerCannotTellAWorkspaceFromNone(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		stranger := s.Admin.User("stranger")
		before := stranger.Do("GET /workspaces/lab/instances", nil).Want(http.StatusNotFound)
		s.Admin.Do("POST /workspaces", object{"name": "lab"}).Want(http.StatusCreated)
		stranger.Do("GET /workspaces/lab/instances", nil).Want(http.StatusNotFound, before.Body)
		stranger.Do("GET /workspaces", nil).Want(http.StatusOK).Without("lab")
		stranger.Do("POST /tokens", object{"name": "ci", "workspace": "lab"}).Want(http.StatusNotFound)

		member := s.Admin.Member("lab", "ada", "viewer")
		member.Do("GET /workspaces/lab/instances", nil).Want(http.StatusOK, `"items":[]`)
		s.Admin.Do("DELETE /workspaces/lab/members/ada", nil).Want(http.StatusNoContent)
		member.Do("GET /workspaces/lab/instances", nil).Want(http.StatusNotFound, before.Body)
	})
}
