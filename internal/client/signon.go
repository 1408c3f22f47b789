package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/oauth2"

	"github.com/berth-sh/berth/internal/report"
)

// SignOn signs in through the server's identity provider, and returns the session's token.
// It calls show with an address that the user must open in a browser on this machine.
func (c *Client) SignOn(ctx context.Context, show func(address string)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	returned := make(chan url.Values, 1)
	landing := &http.Server{Handler: landingPage(returned), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = landing.Serve(listener) }()
	defer stop(landing)

	verifier, port := oauth2.GenerateVerifier(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	go show(c.Server + "/api/v1" + Query("/auth/oidc/start", "port", port, "challenge", oauth2.S256ChallengeFromVerifier(verifier)))
	select {
	case <-ctx.Done():
		return "", errors.New("the sign-in was not finished in the browser")
	case query := <-returned:
		if query.Has("error") {
			return "", errors.New(report.Plain(query.Get("error")))
		}
		session, err := Call[struct{ Token string }](ctx, c, http.MethodPost, "/auth/oidc/session", map[string]string{"voucher": query.Get("voucher"), "verifier": verifier})
		return session.Token, err
	}
}

func landingPage(returned chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if !query.Has("voucher") && !query.Has("error") {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintln(w, "You can close this page, and go back to the terminal.")
		select {
		case returned <- query:
		default:
		}
	}
}

// stop lets the page reach the browser, but does not wait for a connection that the browser opened just in case.
func stop(landing *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = landing.Shutdown(ctx)
	_ = landing.Close()
}
