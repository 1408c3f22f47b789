package signon_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/server/servertest"
	"github.com/berth-sh/berth/internal/signon"
)

// visit follows an address as a new browser would, and stops before the first address that holds stopAt.
func visit(t *testing.T, address, stopAt string) (browser *http.Client, last *url.URL) {
	jar, _ := cookiejar.New(nil)
	browser = &http.Client{Jar: jar, CheckRedirect: func(r *http.Request, _ []*http.Request) error {
		if last = r.URL; stopAt != "" && strings.Contains(r.URL.String(), stopAt) || r.URL.Hostname() != "127.0.0.1" && r.URL.Hostname() != "localhost" {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	answer, err := browser.Get(address)
	if err != nil {
		t.Error(err)
		return browser, &url.URL{}
	}
	_ = answer.Body.Close()
	return browser, last
}

// signOn returns the session that the console would have, and where the browser ends.
func (s *site) signOn(t *testing.T, next string) (*servertest.Client, *url.URL) {
	browser, last := visit(t, s.URL+"/api/v1/auth/oidc/start?next="+url.QueryEscape(next), "")
	session := &servertest.Client{T: t, URL: s.URL}
	for _, cookie := range browser.Jar.Cookies(last) {
		session.Token = cookie.Value
	}
	return session, last
}

func (s *site) wantRefusal(t *testing.T, failure string) {
	t.Helper()
	if session, last := s.signOn(t, "/"); session.Token != "" || last.Query().Get("error") != failure {
		t.Errorf("want a refusal with %q; ended at %s", failure, last)
	}
}

func TestRolesFollowGroups(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.atKeyboard("1", "Ada@example.com", "students", "cn=ml,ou=groups")
	ada, last := s.signOn(t, "/workspaces/lab?tab=quota")
	if last.String() != s.URL+"/workspaces/lab?tab=quota" {
		t.Fatalf("ended at %s", last)
	}
	ada.Do("GET /me", nil).Want(http.StatusOK, `"username":"ada@example.com"`, `"admin":false`)
	ada.Do("GET /workspaces/lab", nil).Want(http.StatusOK, `"role":"deployer"`)

	// The subject is who she is, whatever her address becomes.
	s.atKeyboard("1", "lovelace@example.com", "platform")
	s.signOn(t, "/")
	ada.Do("GET /me", nil).Want(http.StatusOK, `"username":"ada@example.com"`, `"admin":true`)
	s.atKeyboard("1", "ada@example.com", "staff")
	s.signOn(t, "/")
	ada.Do("GET /workspaces/lab", nil).Want(http.StatusNotFound)

	standing := func() error {
		_, err := s.users.Standing(t.Context(), identity.Requester{Name: "ada@example.com", At: time.Now()})
		return err
	}
	before := standing()
	s.atKeyboard("1", "ada@example.com", "alumni")
	s.wantRefusal(t, "no-group")
	if after := standing(); before != nil || fault.KindOf(after) != fault.Forbidden {
		t.Errorf("what she has left waiting in line meets %v before she leaves the groups, and %v after", before, after)
	}
	ada.Do("GET /me", nil).Want(http.StatusUnauthorized)
	s.admin.Do("GET /audit?action=sign-on", nil).Want(http.StatusOK, `"outcome":"succeeded"`, `"outcome":"denied"`)
	ada.Do("GET /auth/methods", nil).Want(http.StatusOK, `"ended":"left-groups"`)
	s.admin.Do("GET /audit?action=sign-on&workspace=lab", nil).Want(http.StatusOK, `"kind":"added","to":"deployer"`, `"kind":"removed","from":"deployer"`)
}

func TestASignOnGivesANewVersionOnlyToWhatItChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	after := func(group string) (user, member string) {
		s.atKeyboard("1", "ada@example.com", "students", group)
		s.signOn(t, "/")
		tag := func(path string) string { return s.admin.Do("GET "+path, nil).Want(http.StatusOK).Header.Get("ETag") }
		return tag("/users/ada@example.com"), tag("/workspaces/lab/members/ada@example.com")
	}
	user, member := after("staff")
	for _, step := range []struct {
		group              string
		newUser, newMember bool
	}{{"staff", false, false}, {"platform", true, false}, {"cn=ml,ou=groups", true, true}, {"cn=ml,ou=groups", false, false}} {
		nextUser, nextMember := after(step.group)
		if (nextUser != user) != step.newUser || (nextMember != member) != step.newMember {
			t.Errorf("%+v: the user went from %s to %s, and the member from %s to %s", step, user, nextUser, member, nextMember)
		}
		user, member = nextUser, nextMember
	}
}

func TestWhoeverStopsSigningOnLosesTheirTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.atKeyboard("1", "ada@example.com", "staff")
	ada, _ := s.signOn(t, "/")
	var made identity.Token
	ada.Do("POST /tokens", servertest.Object{"name": "ci"}).Want(http.StatusCreated).Into(&made)
	if left := time.Until(made.SignOnBy).Round(time.Hour); left != 14*24*time.Hour {
		t.Errorf("the token is said to need a sign-on in %s", left)
	}
	script := &servertest.Client{T: t, URL: s.URL, Token: made.Secret}
	passDays := func(days int) {
		var last time.Time
		if err := s.db.Row(t.Context(), `SELECT signed_on_at FROM users WHERE name = 'ada@example.com'`).Scan(&last); err != nil {
			t.Fatal(err)
		}
		if _, err := s.db.Exec(t.Context(), `UPDATE users SET signed_on_at = $1`, last.AddDate(0, 0, -days)); err != nil {
			t.Fatal(err)
		}
	}
	passDays(13)
	s.signOn(t, "/")
	passDays(13)
	script.Do("GET /me", nil).Want(http.StatusOK)

	passDays(1)
	script.Do("GET /me", nil).Want(http.StatusUnauthorized)
	ada.Do("GET /me", nil).Want(http.StatusUnauthorized)
	back, _ := s.signOn(t, "/")
	ada.Do("GET /auth/methods", nil).Want(http.StatusOK, `"ended":"absent"`)
	back.Do("GET /tokens", nil).Want(http.StatusOK, `"items":[]`)
	script.Do("GET /me", nil).Want(http.StatusUnauthorized)
	// The admin has a password, and so does not depend on the provider.
	s.admin.Do("GET /audit?action=end-absent-access", nil).Want(http.StatusOK, "/users/ada@example.com").Without("/users/admin")
}

func TestALastOwnerWhoLeavesTheGroupIsAudited(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.atKeyboard("1", "ada@example.com", "heads")
	s.signOn(t, "/")
	ada, _ := s.signOn(t, "/")
	s.admin.Do("GET /audit?action=sign-on", nil).Want(http.StatusOK).Without("lastOwnerOf")
	s.atKeyboard("1", "ada@example.com", "staff")
	s.signOn(t, "/")
	ada.Do("GET /workspaces/lab", nil).Want(http.StatusNotFound)
	s.admin.Do("GET /audit?action=sign-on", nil).Want(http.StatusOK, `"lastOwnerOf":"lab"`)
}

func TestSignOnsThatAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.atKeyboard("2", "admin", "staff")
	s.wantRefusal(t, "name-taken")
	s.admin.Do("GET /audit?user=admin&action=sign-on", nil).Want(http.StatusOK, `"failure":"name-taken"`)
	s.atKeyboard("5", "no spaces@example.com", "staff")
	s.wantRefusal(t, "bad-username")
	s.atKeyboard("3", "stranger@example.com")
	s.wantRefusal(t, "no-group")
	s.admin.Do("GET /users/stranger@example.com", nil).Want(http.StatusNotFound)

	s.atKeyboard("4", "bob@example.com", "staff")
	for _, next := range []string{"//example.com", `/\example.com`, "/\t/example.com", "https://example.com"} {
		if _, last := s.signOn(t, next); last.String() != s.URL+"/" {
			t.Errorf("next=%q ended at %s", next, last)
		}
	}
	_, callback := visit(t, s.URL+"/api/v1/auth/oidc/start", signon.CallbackPath+"?")
	if _, last := visit(t, callback.String(), ""); last.Query().Get("error") != "expired" {
		t.Errorf("another browser with the callback's address ended at %s", last)
	}
	s.admin.Do("PATCH /users/bob@example.com", servertest.Object{"disabled": true}).Want(http.StatusOK)
	s.wantRefusal(t, "disabled")
}

func TestTheCommandLineSignsOn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.atKeyboard("1", "ada@example.com", "staff")
	landed := make(chan *url.URL, 1)
	token, err := (&client.Client{Server: s.URL}).SignOn(t.Context(), func(address string) {
		_, last := visit(t, address, "")
		landed <- last
	})
	if err != nil {
		t.Fatal(err)
	}
	(&servertest.Client{T: t, URL: s.URL, Token: token}).Do("GET /me", nil).Want(http.StatusOK, "ada@example.com")
	s.admin.Do("POST /auth/oidc/session", servertest.Object{"voucher": (<-landed).Query().Get("voucher"), "verifier": "a guess"}).Want(http.StatusUnauthorized)
}

func TestAdmittingEveryoneIsAChoice(t *testing.T) {
	config := signon.Config{Issuer: "https://id.example.com", ClientID: "berth", PublicURL: "https://berth.example.com"}
	if _, err := signon.New(config, nil, nil, nil, nil); err == nil || !strings.Contains(err.Error(), "*=user") {
		t.Errorf("with no groups: %v", err)
	}
	config.Groups = []string{"*=user"}
	if _, err := signon.New(config, nil, nil, nil, nil); err != nil {
		t.Error(err)
	}
}

func TestSettingsThatAreRefused(t *testing.T) {
	for _, group := range []string{"ml", "=admin", "ml=lab", "ml=lab:boss", "ml=:owner"} {
		config := signon.Config{Issuer: "https://id.example.com", ClientID: "berth", PublicURL: "https://berth.example.com", Groups: []string{group}}
		if _, err := signon.New(config, nil, nil, nil, nil); err == nil || !strings.Contains(err.Error(), "GROUP=WORKSPACE:ROLE") {
			t.Errorf("%s: %v", group, err)
		}
	}
}
