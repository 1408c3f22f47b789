package signon_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/server/servertest"
	"github.com/berth-sh/berth/internal/signon"
)

func TestMain(m *testing.M) {
	op.DefaultEndpoints.Userinfo = op.NewEndpoint("oidc/userinfo") // As at Entra.
	servertest.Main(m)
}

// directory is the users of ZITADEL's provider. Whoever was last put at the keyboard is who signs in.
type directory struct {
	*storage.Storage
	mu     sync.Mutex
	user   storage.User
	groups []string
	// marker, if set, is given in place of the groups. Graph then has those, if it has any.
	marker map[string]any
}

func (d *directory) atKeyboard(subject, email string, groups ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.user, d.groups, d.marker = storage.User{ID: subject, Email: email, EmailVerified: true}, groups, nil
}

func (d *directory) withholdGroups(marker map[string]any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.marker = marker
}

// memberObjects is Microsoft Graph's getMemberObjects.
func (d *directory) memberObjects(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.groups) == 0 || !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ") {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"value": d.groups})
}

func (d *directory) unverifyEmail() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.user.EmailVerified = false
}

func (d *directory) GetUserByID(string) *storage.User {
	d.mu.Lock()
	defer d.mu.Unlock()
	return new(d.user)
}

func (d *directory) GetUserByUsername(string) *storage.User { return d.GetUserByID("") }

func (d *directory) ExampleClientID() string { return "service" }

func (d *directory) SetUserinfoFromToken(ctx context.Context, info *oidc.UserInfo, token, subject, origin string) error {
	err := d.Storage.SetUserinfoFromToken(ctx, info, token, subject, origin)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.marker == nil {
		info.AppendClaims("groups", d.groups)
	}
	for name, value := range d.marker {
		info.AppendClaims(name, value)
	}
	info.AppendClaims("email_verified", d.user.EmailVerified) // The library leaves it out if it is false.
	return err
}

// site is Berth as two replicas that take turns behind one address, and its provider, which is on another site.
type site struct {
	*directory
	URL   string
	admin *servertest.Client
	db    *db.DB
	users *identity.Directory
	// down has the provider answer as a proxy in front of a dead one would.
	down atomic.Bool
}

// newSite has the usual groups unless it is given others.
func newSite(t *testing.T, groups ...string) *site {
	var replicas [2]*url.URL
	var turn atomic.Int32
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(replicas[turn.Add(1)%2])
		r.Out.Host = r.In.Host
	}})
	t.Cleanup(front.Close)
	s := &site{directory: &directory{}, URL: front.URL}
	s.Storage = storage.NewStorageWithClients(s.directory, map[string]*storage.Client{"berth": storage.WebClient("berth", "s3cret", front.URL+signon.CallbackPath)})

	config := servertest.ConfigFor(dbtest.PostgresURL(t))
	config.OIDC = signon.Config{
		Issuer: s.startProvider(t), ClientID: "berth", ClientSecret: "s3cret", PublicURL: front.URL,
		Scopes: []string{"email"}, UsernameClaim: "email", GroupsClaim: "groups",
		Groups: []string{"platform=admin", "staff=user", "heads=lab:owner", "students=lab:viewer", "cn=ml,ou=groups=lab:deployer"},
	}
	if groups != nil {
		config.OIDC.Groups = groups
	}
	for i := range replicas {
		replica := servertest.Start(t, config)
		replicas[i], _ = url.Parse(replica.URL)
		s.admin, s.db, s.users = replica.Admin, replica.DB, replica.Users
	}
	s.admin.Do("POST /workspaces", servertest.Object{"name": "lab"}).Want(http.StatusCreated)
	return s
}

func (s *site) startProvider(t *testing.T) (issuer string) {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	issuer = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	provider, err := op.NewProvider(&op.Config{CryptoKey: sha256.Sum256([]byte(issuer)), CodeMethodS256: true}, s.directory, op.StaticIssuer(issuer),
		op.WithAllowInsecure(), op.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		provider.ServeHTTP(w, r)
	})
	mux.HandleFunc("POST /v1.0/me/getMemberObjects", s.memberObjects)
	mux.HandleFunc("/login/username", func(w http.ResponseWriter, r *http.Request) {
		id := r.FormValue("authRequestID")
		if request, err := s.AuthRequestByID(r.Context(), id); err != nil || request.GetCodeChallenge() == nil || s.CheckUsernamePassword("", "", id) != nil {
			http.Error(w, "this provider insists on PKCE", http.StatusBadRequest)
			return
		}
		http.Redirect(w, r, op.AuthCallbackURL(provider)(op.ContextWithIssuer(r.Context(), issuer), id), http.StatusFound)
	})
	return issuer
}
