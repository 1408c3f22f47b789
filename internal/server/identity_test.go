package server_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func visitor(s *servertest.Server) *servertest.Client {
	return &servertest.Client{T: s.Admin.T, URL: s.URL}
}

func login(c *servertest.Client, username, password string) servertest.Response {
	return c.Do("POST /auth/login", object{"username": username, "password": password})
}

func TestSignInDoesNotTellWhichUsersExist(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		ada := s.Admin.User("ada")
		s.Admin.Do("PATCH /users/ada", object{"disabled": true}).Want(http.StatusOK)
		ada.Do("GET /me", nil).Want(http.StatusUnauthorized)

		wrong := login(visitor(s), "admin", "not this one").Want(http.StatusUnauthorized)
		for _, name := range []string{"ada", "nobody", "no\x00body", ""} {
			login(visitor(s), name, servertest.Password).Want(http.StatusUnauthorized, wrong.Body)
		}
		s.Admin.Do("PATCH /users/ada", object{"disabled": false}).Want(http.StatusOK)
		login(visitor(s), " Ada ", servertest.Password).Want(http.StatusOK)
	})
}

func TestGuessesAreLimitedWithoutLockingTheUserOut(t *testing.T) {
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		config := servertest.ConfigFor(location)
		config.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
		s := servertest.Start(t, config)
		for _, name := range []string{"admin", "nobody"} {
			for i := range 10 {
				// Only the last hop was added by the proxy. The first is the caller's own word.
				login(visitor(s).With("X-Forwarded-For", fmt.Sprintf("203.0.113.%d, 192.0.2.1", i)), name, "a guess").Want(http.StatusUnauthorized)
			}
			login(visitor(s).With("X-Forwarded-For", "192.0.2.1"), name, servertest.Password).Want(http.StatusTooManyRequests)
		}
		login(visitor(s).With("X-Forwarded-For", "192.0.2.2"), "admin", servertest.Password).Want(http.StatusOK)
	})
}

func TestTheConsoleCookieIsOfNoUseToOtherSites(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		cookie, err := http.ParseSetCookie(login(visitor(s), "admin", servertest.Password).Header.Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
			t.Fatalf("cookie %v, error %v", cookie, err)
		}
		browser := visitor(s).With("Cookie", cookie.Name+"="+cookie.Value)
		browser.With("Sec-Fetch-Site", "same-origin").Do("POST /workspaces", object{"name": "a"}).Want(http.StatusCreated)
		browser.With("Sec-Fetch-Site", "same-site").Do("POST /workspaces", object{"name": "b"}).Want(http.StatusForbidden)
		browser.With("Origin", "https://other.example").Do("POST /workspaces", object{"name": "b"}).Want(http.StatusForbidden)
		login(visitor(s).With("Sec-Fetch-Site", "cross-site"), "admin", servertest.Password).Want(http.StatusForbidden)

		browser.Do("POST /auth/logout", nil).Want(http.StatusNoContent)
		browser.Do("GET /me", nil).Want(http.StatusUnauthorized)
	})
}

func TestChangingAPasswordEndsOtherSessions(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		laptop := s.Admin.User("ada")
		phone, script := servertest.SignIn(t, s.URL, "ada"), tokenOf(laptop, object{"name": "ci"})
		laptop.Do("PUT /me/password", object{"currentPassword": "wrong", "password": "a new password"}).Want(http.StatusUnprocessableEntity, "body.currentPassword")
		laptop.Do("PUT /me/password", object{"currentPassword": servertest.Password, "password": "short"}).Want(http.StatusUnprocessableEntity, "body.password")
		laptop.Do("PUT /me/password", object{"currentPassword": servertest.Password, "password": "a new password"}).Want(http.StatusNoContent)
		laptop.Do("GET /me", nil).Want(http.StatusOK)
		script.Do("GET /me", nil).Want(http.StatusOK)
		phone.Do("GET /me", nil).Want(http.StatusUnauthorized)
		login(visitor(s), "ada", servertest.Password).Want(http.StatusUnauthorized)

		s.Admin.Do("PATCH /users/ada", object{"password": "set by an admin"}).Want(http.StatusOK)
		laptop.Do("GET /me", nil).Want(http.StatusUnauthorized)
		script.Do("GET /me", nil).Want(http.StatusUnauthorized)
		login(visitor(s), "ada", "set by an admin").Want(http.StatusOK)
	})
}

func TestSessionsHoldAcrossReplicas(t *testing.T) {
	config := servertest.ConfigFor(dbtest.PostgresURL(t))
	first, second := servertest.Start(t, config), servertest.Start(t, config)
	moved := &servertest.Client{T: t, URL: second.URL, Token: first.Admin.Token}
	moved.Do("GET /me", nil).Want(http.StatusOK)
	first.Admin.Do("POST /auth/logout", nil).Want(http.StatusNoContent)
	moved.Do("GET /me", nil).Want(http.StatusUnauthorized)
}

func TestAUserWhoseWorkspaceCannotBeMadeIsNotKept(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Admin.Do("POST /users", object{"username": "ada", "password": servertest.Password, "personalWorkspace": true}).Want(http.StatusUnprocessableEntity, "cluster")
		s.Admin.Do("GET /users/ada", nil).Want(http.StatusNotFound)
	})
}

func TestTheLastAdminStays(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Admin.Do("DELETE /users/admin", nil).Want(http.StatusConflict, "last admin")
		s.Admin.Do("PATCH /users/admin", object{"admin": false}).Want(http.StatusConflict)
		s.Admin.Do("PATCH /users/admin", object{"disabled": true}).Want(http.StatusConflict)

		s.Admin.Do("POST /users", object{"username": "ada", "password": servertest.Password, "admin": true}).Want(http.StatusCreated)
		var both sync.WaitGroup
		for _, name := range []string{"admin", "ada"} {
			both.Go(func() { _ = s.Users.Delete(t.Context(), name, etag.Condition{}) })
		}
		both.Wait()
		if left, err := s.Users.List(t.Context(), "", db.Page{}); err != nil || len(left.Items) != 1 {
			t.Fatalf("after two admins removed each other: %v, %v", left, err)
		}
	})
}

func TestTokensExpireAndAreStoredHashed(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Admin.Do("POST /tokens", object{"name": "old", "expiresAt": time.Now().Add(-time.Minute)}).Want(http.StatusUnprocessableEntity, "body.expiresAt")
		script := tokenOf(s.Admin, object{"name": "ci"})
		s.Admin.Do("POST /tokens", object{"name": "ci"}).Want(http.StatusConflict)
		s.Admin.Do("GET /tokens", nil).Want(http.StatusOK, `"ci"`).Without(script.Token)
		s.Admin.User("ada").Do("DELETE /tokens/ci", nil).Want(http.StatusNotFound)
		script.Do("GET /me", nil).Want(http.StatusOK)

		changed, err := s.DB.Exec(t.Context(), `UPDATE tokens SET expires_at = $1 WHERE name = 'ci' AND hash <> $2`, time.Now(), script.Token)
		if err != nil || changed != 1 {
			t.Fatalf("changed %d rows: %v", changed, err)
		}
		script.Do("GET /me", nil).Want(http.StatusUnauthorized)
	})
}

func TestATokenMakesNoneThatOutlivesIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		end := time.Now().UTC().Add(time.Hour).Truncate(time.Second)
		script := tokenOf(s.Admin, object{"name": "short", "expiresAt": end})
		script.Do("POST /tokens", object{"name": "heir"}).Want(http.StatusCreated, end.Format(time.RFC3339))
	})
}

func TestListsArePaged(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		for _, name := range []string{"b.c", "b-a", "bb"} {
			s.Admin.Do("POST /users", object{"username": name, "password": servertest.Password}).Want(http.StatusCreated)
		}
		var first, second db.List[identity.User]
		s.Admin.Do("GET /users?limit=2", nil).Into(&first)
		s.Admin.Do("GET /users?limit=2&after="+first.Next, nil).Into(&second)
		seen := map[string]bool{}
		for _, user := range append(first.Items, second.Items...) {
			seen[user.Username] = true
		}
		if len(first.Items) != 2 || len(seen) != 4 || second.Next != "" {
			t.Fatalf("pages %v and %v", first, second)
		}
	})
}
