package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/signon"
)

func (s *Server) signOnRoutes() {
	handle(s, route{ID: "list-sign-in-methods", Pattern: "GET /auth/methods", Rule: authz.Anyone, Summary: "Tell how users can sign in, and why the caller's session has ended"}, s.signInMethods)
	handle(s, route{ID: "start-sign-on", Pattern: "GET /auth/oidc/start", Rule: authz.Anyone, Status: http.StatusSeeOther, Summary: "Send the browser to the identity provider"}, s.startSignOn)
	handle(s, route{ID: "sign-on", Pattern: "GET /auth/oidc/callback", Rule: authz.Anyone, Changes: true, Status: http.StatusSeeOther, Summary: "Take the browser back from the identity provider"}, s.finishSignOn)
	handle(s, route{ID: "redeem-sign-on", Pattern: "POST /auth/oidc/session", Rule: authz.Anyone, Summary: "Trade a command line's voucher for a session"}, s.redeemSignOn)
}

var errNoSignOn = fault.NotFound.Errorf("this server has no identity provider: sign in with a password")

// SignInMethods are those beside the password.
type SignInMethods struct {
	OIDC  bool            `json:"oidc"`
	Ended identity.Ending `json:"ended,omitempty" enum:"expired,signed-out,password-changed,password-reset,disabled,deleted,absent,left-groups,unknown" doc:"Why the session that came with this request no longer works"`
}

func (s *Server) signInMethods(ctx context.Context, in *struct {
	SignedOut string `cookie:"berth_signed_out"`
}) (*answer[SignInMethods], error) {
	methods := SignInMethods{OIDC: s.SignOn != nil}
	var err error
	if token := visitOf(ctx).token; token != "" {
		methods.Ended, err = s.Users.EndingOf(ctx, token)
	} else if in.SignedOut != "" {
		methods.Ended = identity.SignedOut
	}
	return reply(methods, err)
}

type redirect struct {
	Location string        `header:"Location"`
	Cookies  []http.Cookie `header:"Set-Cookie"`
}

// flowCookie is Lax, not Strict, because it must come along when the provider's site sends the browser back.
func flowCookie(ctx context.Context, value string, seconds int) http.Cookie {
	return http.Cookie{
		Name: "berth_sign_on", Value: value, Path: signon.CallbackPath, MaxAge: seconds,
		HttpOnly: true, Secure: visitOf(ctx).secure, SameSite: http.SameSiteLaxMode,
	}
}

func (s *Server) startSignOn(ctx context.Context, back *signon.Return) (*redirect, error) {
	if s.SignOn == nil {
		return nil, errNoSignOn
	}
	address, cookie, err := s.SignOn.Start(ctx, *back)
	if err != nil {
		return &redirect{Location: s.failureAddress(ctx, *back, err)}, nil
	}
	return &redirect{address, []http.Cookie{flowCookie(ctx, cookie, int(signon.FlowLifetime.Seconds()))}}, nil
}

func (s *Server) finishSignOn(ctx context.Context, callback *signon.Callback) (*redirect, error) {
	if s.SignOn == nil {
		return nil, errNoSignOn
	}
	out := &redirect{Cookies: []http.Cookie{flowCookie(ctx, "", -1)}}
	username, back, err := s.SignOn.Finish(ctx, *callback)
	if err == nil {
		err = s.welcome(ctx, out, username, back)
	}
	if err != nil {
		visitOf(ctx).denied, out.Location = true, s.failureAddress(ctx, back, err)
	}
	s.revokeKubeconfigs(ctx) // The user's groups may have changed.
	return out, nil
}

// welcome gives the console a session, and a command line only a voucher, since that shows in an address.
func (s *Server) welcome(ctx context.Context, out *redirect, username string, back signon.Return) error {
	if back.Port != 0 {
		voucher, err := s.SignOn.Voucher(username, back)
		out.Location = terminalAddress(back, "voucher", voucher)
		return err
	}
	session, err := s.Users.StartSession(ctx, username)
	if err == nil {
		out.Location, out.Cookies = back.Next, append(out.Cookies, cookieFor(ctx, session))
	}
	return err
}

// failureAddress gives a command line the error's text, and the console only its name. The text is in the server's log.
func (s *Server) failureAddress(ctx context.Context, back signon.Return, err error) string {
	failure, detail := string(signon.FailureOf(err)), s.problemOf(ctx, err).Detail
	audit.Note(ctx, "failure", failure)
	s.Log.Warn("a single sign-on failed", "id", visitOf(ctx).id, "failure", failure, "error", detail)
	if back.Port != 0 {
		return terminalAddress(back, "error", detail)
	}
	query := url.Values{"error": {failure}}
	if len(back.Next) > len("/") {
		query.Set("next", back.Next)
	}
	return "/sign-in?" + query.Encode()
}

func terminalAddress(back signon.Return, key, value string) string {
	return fmt.Sprintf("http://127.0.0.1:%d/?%s", back.Port, url.Values{key: {value}}.Encode())
}

// Redemption is the body with which a command line finishes a sign-on.
type Redemption struct {
	Voucher  string `json:"voucher"`
	Verifier string `json:"verifier" doc:"The PKCE verifier of the challenge that the sign-on started with"`
}

func (s *Server) redeemSignOn(ctx context.Context, in *struct{ Body Redemption }) (*answer[identity.Session], error) {
	if s.SignOn == nil {
		return nil, errNoSignOn
	}
	username, err := s.SignOn.Redeem(in.Body.Voucher, in.Body.Verifier)
	if err != nil {
		return nil, err
	}
	return reply(s.Users.StartSession(ctx, username))
}
