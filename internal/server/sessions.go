package server

import (
	"context"
	"net/http"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/firstrun"
	"github.com/berth-sh/berth/internal/identity"
)

const (
	sessionCookie = "berth_session"
	// signedOutCookie stands in for the session's for a minute, so that each tab of the browser can say why it has none.
	signedOutCookie = "berth_signed_out"
)

func (s *Server) sessionRoutes() {
	handle(s, route{ID: "login", Pattern: "POST /auth/login", Rule: authz.Anyone, Summary: "Sign in with a password"}, s.login)
	handle(s, route{ID: "logout", Pattern: "POST /auth/logout", Rule: authz.SignedIn, Summary: "End this session, and the kubeconfigs that it made"}, s.logout)
	handle(s, route{ID: "get-me", Pattern: "GET /me", Rule: authz.SignedIn, Summary: "Show who is signed in"}, s.getMe)
	handle(s, route{ID: "change-password", Pattern: "PUT /me/password", Rule: authz.Account, Summary: "Change your password and end your other sessions"}, s.changePassword)
}

// Login is the body of a sign-in.
type Login struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

type loginOutput struct {
	Cookie http.Cookie `header:"Set-Cookie"`
	Body   identity.Session
}

func (s *Server) login(ctx context.Context, in *struct{ Body Login }) (*loginOutput, error) {
	session, err := s.Users.SignIn(ctx, identity.Attempt{Username: in.Body.Username, Password: in.Body.Password, Address: visitOf(ctx).address})
	if err != nil {
		return nil, err
	}
	return &loginOutput{Cookie: cookieFor(ctx, session), Body: session}, nil
}

type logoutOutput struct {
	Cookies []http.Cookie `header:"Set-Cookie"`
}

func (s *Server) logout(ctx context.Context, _ *struct{}) (*logoutOutput, error) {
	removal, notice := newCookie(ctx, sessionCookie, ""), newCookie(ctx, signedOutCookie, "1")
	removal.MaxAge, notice.MaxAge = -1, 60
	return &logoutOutput{Cookies: []http.Cookie{removal, notice}}, s.revoking(ctx, s.Users.SignOut(ctx, visitOf(ctx).token))
}

// cookieFor outlasts its session, so that the console can be told that this has expired.
func cookieFor(ctx context.Context, session identity.Session) http.Cookie {
	cookie := newCookie(ctx, sessionCookie, session.Token)
	cookie.Expires = session.ExpiresAt.Add(identity.EndingMemory)
	return cookie
}

func newCookie(ctx context.Context, name, value string) http.Cookie {
	return http.Cookie{Name: name, Value: value, Path: "/", HttpOnly: true, Secure: visitOf(ctx).secure, SameSite: http.SameSiteStrictMode}
}

// Me is the caller.
type Me struct {
	Username  string            `json:"username"`
	Admin     bool              `json:"admin"`
	Workspace string            `json:"workspace,omitempty" doc:"The workspace that this token is limited to"`
	Roles     map[string]string `json:"roles" doc:"By workspace, where the caller is a member. An admin acts as an owner everywhere"`
	FirstRun  bool              `json:"firstRun,omitempty" doc:"For an admin: no release has run on this server yet, and the console leads them to one"`
}

func (s *Server) getMe(ctx context.Context, _ *struct{}) (*answer[Me], error) {
	caller := authz.CallerOf(ctx)
	roles, err := s.Workspaces.RolesOf(ctx, caller)
	me := Me{Username: caller.Name, Admin: caller.IsAdmin(), Workspace: caller.Only, Roles: roles}
	if err == nil && me.Admin {
		me.FirstRun, err = firstrun.IsOpen(ctx, s.DB)
	}
	return reply(me, err)
}

// PasswordChange is the body with which users change their own password.
type PasswordChange struct {
	CurrentPassword string `json:"currentPassword"`
	Password        string `json:"password"`
}

func (s *Server) changePassword(ctx context.Context, in *struct{ Body PasswordChange }) (*struct{}, error) {
	visit := visitOf(ctx)
	attempt := identity.Attempt{Username: authz.CallerOf(ctx).Name, Password: in.Body.CurrentPassword, Address: visit.address}
	return nil, s.revoking(ctx, s.Users.ChangePassword(ctx, attempt, in.Body.Password, visit.token))
}
