// Command provider is ZITADEL's OpenID Connect provider on loopback, for the console's browser tests.
// It takes Berth's callback URL, prints its issuer, and ends when its input does.
package main

import (
	"context"
	"fmt"
	"html"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

// directory knows everyone, and takes the part of an address before the @ for the user's one group.
type directory struct{ *storage.Storage }

func (directory) GetUserByID(email string) *storage.User {
	return &storage.User{ID: email, Email: email, EmailVerified: true}
}

func (d directory) GetUserByUsername(email string) *storage.User { return d.GetUserByID(email) }

func (directory) ExampleClientID() string { return "service" }

func (d directory) SetUserinfoFromToken(ctx context.Context, info *oidc.UserInfo, token, subject, origin string) error {
	err := d.Storage.SetUserinfoFromToken(ctx, info, token, subject, origin)
	group, _, _ := strings.Cut(subject, "@")
	info.AppendClaims("groups", []string{group})
	return err
}

func main() {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	// Under another name it is another site to the browser, as a real provider is, and SameSite cookies behave so.
	issuer := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	clients := map[string]*storage.Client{"berth": storage.WebClient("berth", "secret", os.Args[1])}
	users := directory{storage.NewStorageWithClients(directory{}, clients)}
	provider, err := op.NewProvider(&op.Config{CodeMethodS256: true}, users, op.StaticIssuer(issuer),
		op.WithAllowInsecure(), op.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/", provider)
	mux.HandleFunc("GET /login/username", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `<html><form method="post"><input type="hidden" name="id" value="%s"><label>Email <input name="email"></label></form>`,
			html.EscapeString(r.FormValue("authRequestID")))
	})
	mux.HandleFunc("POST /login/username", func(w http.ResponseWriter, r *http.Request) {
		if err := users.CheckUsernamePassword(r.FormValue("email"), "", r.FormValue("id")); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		http.Redirect(w, r, op.AuthCallbackURL(provider)(op.ContextWithIssuer(r.Context(), issuer), r.FormValue("id")), http.StatusSeeOther)
	})
	fmt.Println(issuer)
	_, _ = io.Copy(io.Discard, os.Stdin) // Whatever ends it, the test is over.
}
