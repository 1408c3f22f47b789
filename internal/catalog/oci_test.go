package catalog

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	ociserver "github.com/google/go-containerregistry/pkg/registry"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

// filledRegistry holds team/app, team/sub/app, an image team/image, and other/app.
func filledRegistry(t *testing.T) (handler http.Handler, appDigest string) {
	handler = ociserver.New(ociserver.Logger(log.New(io.Discard, "", 0)))
	send := func(method, target, contentType string, body []byte) {
		request, response := httptest.NewRequest(method, target, strings.NewReader(string(body))), httptest.NewRecorder()
		request.Header.Set("Content-Type", contentType)
		if handler.ServeHTTP(response, request); response.Code != http.StatusCreated {
			t.Fatalf("%s: %s", target, response.Body)
		}
	}
	push := func(repository, tag, configType string) string {
		config := []byte(`{"description":"An app"}`)
		for _, blob := range [][]byte{config, appArchive} {
			send(http.MethodPost, fmt.Sprintf("/v2/%s/blobs/uploads/?digest=%s", repository, digest.FromBytes(blob)), "", blob)
		}
		manifest := must(json.Marshal(ocispec.Manifest{
			Config: content.NewDescriptorFromBytes(configType, config), Layers: []ocispec.Descriptor{content.NewDescriptorFromBytes(helmLayerTypes[0], appArchive)},
		}))
		send(http.MethodPut, fmt.Sprintf("/v2/%s/manifests/%s", repository, tag), ocispec.MediaTypeImageManifest, manifest)
		return digest.FromBytes(manifest).String()
	}
	push("team/image", "1.0.0", ocispec.MediaTypeImageConfig)
	push("team/sub/app", "0.1.0", helmConfigType)
	push("other/app", "1.0.0", helmConfigType)
	push("team/app", "latest", helmConfigType)
	push("team/app", "0.9.0", helmConfigType)
	return handler, push("team/app", "1.0.0_build.1", helmConfigType)
}

func TestOCIRegistry(t *testing.T) {
	registry, appDigest := filledRegistry(t)
	server, ca := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && password == "s3cret":
			must(fmt.Fprint(w, `{"token":"t0ken"}`))
		case r.Header.Get("Authorization") == "Bearer t0ken":
			registry.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	ctx, c := t.Context(), newCatalog(t)
	settings := RegistrySettings{URL: "oci://" + server.Listener.Addr().String() + "/team/", CACert: ca}
	_, err := c.AddRegistry(ctx, NewRegistry{"r", settings, Credentials{Username: "me", Password: "wrong"}})
	wantError(t, err, fault.Invalid, "refuses the credentials")

	for name, credentials := range map[string]Credentials{"password": {Username: "me", Password: "s3cret"}, "token": {Token: "t0ken"}} {
		must(c.AddRegistry(ctx, NewRegistry{name, settings, credentials}))
		want := []Chart{
			{Name: "app", Chart: name + "/app", Version: "1.0.0+build.1", Description: "An app"},
			{Name: "sub/app", Chart: name + "/sub/app", Version: "0.1.0", Description: "An app"},
		}
		if diff := cmp.Diff(want, must(c.Charts(ctx, Search{Registry: name}, db.Page{})).Items); diff != "" {
			t.Error(diff)
		}
		if got := must(c.Details(ctx, name+"/app", "1.0.0+build.1")); got.Digest != appDigest || got.Readme != "# App" {
			t.Errorf("details: %+v", got)
		}
	}
	_, err = c.Pull(ctx, "token/image", "1.0.0")
	wantError(t, err, fault.NotFound, "not a Helm chart")
	_, err = c.Pull(ctx, "token/absent", "1.0.0")
	wantError(t, err, fault.NotFound, `no chart "absent"`)
}

func TestOCIRegistryThatWillNotList(t *testing.T) {
	registry, _ := filledRegistry(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v2/_catalog":
			w.WriteHeader(http.StatusForbidden)
		case "/api/v2.0/projects/other/repositories":
			must(fmt.Fprint(w, `[{"name":"other/app"}]`))
		default:
			registry.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	ctx, c, host := t.Context(), newCatalog(t), "oci://"+server.Listener.Addr().String()
	_, err := c.AddRegistry(ctx, NewRegistry{Name: "r", RegistrySettings: RegistrySettings{URL: host}})
	wantError(t, err, fault.Invalid, "without TLS")

	must(c.AddRegistry(ctx, NewRegistry{Name: "harbor", RegistrySettings: RegistrySettings{URL: host + "/other", PlainHTTP: true}}))
	must(c.AddRegistry(ctx, NewRegistry{Name: "named", RegistrySettings: RegistrySettings{URL: host + "/team", PlainHTTP: true, Charts: []string{"app"}}}))
	must(c.AddRegistry(ctx, NewRegistry{Name: "silent", RegistrySettings: RegistrySettings{URL: host + "/team", PlainHTTP: true}}))
	list := must(c.Charts(ctx, Search{}, db.Page{}))
	if len(list.Items) != 2 || list.Items[0].Chart != "harbor/app" || list.Items[1].Chart != "named/app" {
		t.Errorf("charts: %+v", list.Items)
	}
	if len(list.Unreachable) != 1 || !strings.Contains(list.Unreachable[0].Problem, "an admin can name its charts") {
		t.Errorf("unreachable: %+v", list.Unreachable)
	}
}
