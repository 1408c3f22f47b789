package catalog

import (
	"bytes"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
)

func TestClassicRepository(t *testing.T) {
	server, ca := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case password != "s3cret" && r.Header.Get("Authorization") != "Bearer t0ken":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/repo/index.yaml":
			must(fmt.Fprint(w, indexOfApp(map[string]string{"1.2.0": "app.tgz", "1.10.0": "/repo/app.tgz", "2.0.0-rc.1": "app.tgz"})))
		case r.URL.Path == "/repo/app.tgz":
			must(w.Write(appArchive))
		}
	})
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		ctx, c := t.Context(), catalogIn(d)
		request := NewRegistry{Name: "r", RegistrySettings: RegistrySettings{URL: server.URL + "/repo"}}
		_, err := c.AddRegistry(ctx, request)
		wantError(t, err, fault.Invalid, "unknown authority")
		request.CACert = ca + "-----BEGIN EC PRIVATE KEY-----\n"
		_, err = c.AddRegistry(ctx, request)
		wantError(t, err, fault.Invalid, "holds a private key")
		request.CACert = ca
		_, err = c.AddRegistry(ctx, request)
		wantError(t, err, fault.Invalid, "refuses the credentials")
		request.Credentials = Credentials{Username: "me", Password: "s3cret"}
		must(c.AddRegistry(ctx, request))
		if sealed := must(db.All(ctx, d, db.Column[[]byte], `SELECT credentials_sealed FROM registries`))[0]; bytes.Contains(sealed, []byte("s3cret")) {
			t.Error("the password is stored in the clear")
		}

		if charts := must(c.Charts(ctx, Search{Text: "AN APP"}, db.Page{})).Items; len(charts) != 1 || charts[0].Chart != "r/app" || charts[0].Version != "1.10.0" {
			t.Errorf("charts: %+v", charts)
		}
		if page := must(c.Versions(ctx, "r/app", db.Page{After: "2.0.0-rc.1", Limit: 1})); page.Items[0].Version != "1.10.0" || page.Next != "1.10.0" {
			t.Errorf("second page of versions: %+v", page)
		}
		must(c.UpdateRegistry(ctx, "r", RegistryChange{RegistrySettings: request.RegistrySettings, Credentials: Credentials{Token: "t0ken"}}, etag.Condition{}))
		for asked, want := range map[string]string{"": "1.10.0", "~1.2": "1.2.0", "v1.2.0": "1.2.0", "2.0.0-rc.1": "2.0.0-rc.1"} {
			if got := must(c.Pull(ctx, "r/app", asked)); got.Version != want || got.Digest != digest.FromBytes(got.Data).String() {
				t.Errorf("asked for %q, got %s %s", asked, got.Version, got.Digest)
			}
		}
		_, err = c.Pull(ctx, "r/app", "3.0.0")
		wantError(t, err, fault.NotFound, `no version "3.0.0"`)
		_, err = c.Pull(ctx, "r/other", "")
		wantError(t, err, fault.NotFound, `no chart "other"`)
		for _, chart := range []string{"app", "r/../app", server.URL + "/repo/app.tgz"} {
			_, err = c.Pull(ctx, chart, "")
			wantError(t, err, fault.Invalid, "a registry's name, a slash")
		}
	})
}

func TestAnIndexCannotSteerTheServerOrItsCredentials(t *testing.T) {
	var calls, signed atomic.Int32
	other, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1); r.Header.Get("Authorization") != "" {
			signed.Add(1)
		}
		must(w.Write(appArchive))
	})
	home, ca := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "index.yaml":
			must(fmt.Fprint(w, indexOfApp(map[string]string{"1.0.0": other.URL + "/app.tgz", "2.0.0": "redirect", "3.0.0": "file:///app.tgz", "4.0.0": "tampered", "5.0.0": "huge"})))
		case "redirect":
			http.Redirect(w, r, other.URL+"/app.tgz?signature=s3cret", http.StatusFound)
		case "huge":
			_, _ = w.Write(make([]byte, maxArchiveSize+1))
		}
	})
	ctx, c := t.Context(), newCatalog(t)
	settings := RegistrySettings{URL: home.URL, CACert: ca}
	must(c.AddRegistry(ctx, NewRegistry{"r", settings, Credentials{Username: "me", Password: "s3cret"}}))

	for version, want := range map[string]string{"1.0.0": "allowed hosts", "2.0.0": "allowed hosts", "3.0.0": "no http(s) address", "4.0.0": "but the index says", "5.0.0": "limit of 20 MiB"} {
		if _, err := c.Pull(ctx, "r/app", version); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: want %q and no secret, got: %v", version, want, err)
		}
	}
	_, err := c.UpdateRegistry(ctx, "r", RegistryChange{RegistrySettings: RegistrySettings{URL: other.URL, CACert: ca}}, etag.Condition{})
	wantError(t, err, fault.Invalid, "not sent to another host")
	if calls.Load() > 0 {
		t.Fatal("the server called a private address that the admin did not name")
	}

	settings.AllowedHosts = []string{other.Listener.Addr().String()}
	for _, version := range []string{"1.0.0", "2.0.0"} {
		must(c.UpdateRegistry(ctx, "r", RegistryChange{RegistrySettings: settings}, etag.Condition{})) // It also empties the cache.
		must(c.Pull(ctx, "r/app", version))
	}
	if calls.Load() != 2 || signed.Load() > 0 {
		t.Errorf("the allowed host got %d calls, %d with credentials", calls.Load(), signed.Load())
	}
}

// Nothing is dialled here: only the rule is asked.
func TestWhichAddressesArePublic(t *testing.T) {
	for address, public := range map[string]bool{
		"203.0.113.7": true, "2001:db8::1": true,
		"127.0.0.1": false, "::1": false, "::ffff:10.0.0.1": false, "192.168.1.1": false, "169.254.1.1": false,
		"100.64.0.1": false, "0.0.0.0": false, "fd00::1": false, "fe80::1": false, "64:ff9b::a00:1": false,
	} {
		if err := requirePublic(netip.MustParseAddr(address)); (err == nil) != public {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestARegistryThatIsDownHidesNoOther(t *testing.T) {
	ctx, c := t.Context(), newCatalog(t)
	for _, name := range []string{"up", "down"} {
		server, ca := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			must(fmt.Fprint(w, indexOfApp(map[string]string{"1.0.0": "a"})))
		})
		must(c.AddRegistry(ctx, NewRegistry{Name: name, RegistrySettings: RegistrySettings{URL: server.URL, CACert: ca}}))
		if name == "down" {
			server.Close()
		}
	}
	c.connections.Clear()
	list := must(c.Charts(ctx, Search{}, db.Page{}))
	if len(list.Items) != 1 || len(list.Unreachable) != 1 || !strings.Contains(list.Unreachable[0].Problem, "connection refused") {
		t.Errorf("got %+v", list)
	}
}
