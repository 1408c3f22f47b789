package server

import (
	"context"
	"net/http"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/identity"
)

const sessionCookie = "berth_session"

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
	// Only a name that exists is audited, since people type passwords into that field.
	if user, err := s.Users.Get(ctx, in.Body.Username); err == nil {
		audit.Note(ctx, "username", user.Username)
	}
	session, err := s.Users.SignIn(ctx, identity.Attempt{Username: in.Body.Username, Password: in.Body.Password, Address: visitOf(ctx).address})
	if err != nil {
		return nil, err
	}
	return &loginOutput{Cookie: cookieFor(ctx, session), Body: session}, nil
}

type logoutOutput struct {
	Cookie http.Cookie `header:"Set-Cookie"`
}

func (s *Server) logout(ctx context.Context, _ *struct{}) (*logoutOutput, error) {
	cookie := cookieFor(ctx, identity.Session{})
	cookie.MaxAge = -1
	return &logoutOutput{Cookie: cookie}, s.revoking(ctx, s.Users.SignOut(ctx, visitOf(ctx).token))
}

func cookieFor(ctx context.Context, session identity.Session) http.Cookie {
	return http.Cookie{
		Name:     sessionCookie,
		Value:    session.Token,
		Path:     "/",
		Expires:  session.ExpiresAt,
		HttpOnly: true,
		Secure:   visitOf(ctx).secure,
		SameSite: http.SameSiteStrictMode,
	}
}

// Me is the caller.
type Me struct {
	Username  string `json:"username"`
	Admin     bool   `json:"admin"`
	Workspace string `json:"workspace,omitempty" doc:"The workspace that this token is limited to"`
}

func (s *Server) getMe(ctx context.Context, _ *struct{}) (*answer[Me], error) {
	caller := authz.CallerOf(ctx)
	return reply(Me{Username: caller.Name, Admin: caller.IsAdmin(), Workspace: caller.Only}, nil)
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
