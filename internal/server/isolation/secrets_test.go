package isolation

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// spellings are the ways in which each secret could show.
func spellings(secrets ...string) (all []string) {
	for _, secret := range secrets {
		all = append(all, secret, base64.StdEncoding.EncodeToString([]byte(secret)))
	}
	return all
}

// Argo CD CVE-2026-42880.
func TestNoSecretShowsInADiffALogTheAuditLogOrAMetric(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	secrets := spellings("first-s3cret", "second-s3cret", "stored-s3cret")
	s.owner.Do("PUT /bindings/sandbox/secrets/hub", object{"data": object{"token": "stored-s3cret"}}).Want(http.StatusOK).Without(secrets...)
	request := s.publish(t, "app", files{"values.yaml": "phrase: ''", "templates/a.yaml": `
apiVersion: v1
kind: Secret
metadata: {name: app}
stringData: {plain: {{ .Values.phrase | quote }}}
data:
  encoded: {{ .Values.phrase | b64enc | quote }}
  copied: {{ dig "data" "token" "" (lookup "v1" "Secret" .Release.Namespace "hub") | quote }}`})
	request["values"] = object{"phrase": "first-s3cret"}
	s.owner.Do("POST /instances", request).Want(http.StatusAccepted)
	s.owner.Await("app", instance.Deployed)

	request["values"] = object{"phrase": "second-s3cret"}
	s.owner.Do("POST /checks", request).Want(http.StatusOK, `"change":"changed"`).Without(secrets...)
	s.owner.Do("PUT /instances/app", request).Want(http.StatusAccepted)
	s.owner.Await("app", instance.Deployed)
	viewer := s.owner.As(s.Admin.Member(s.owner.Name, "viewer", "viewer"))
	for _, path := range []string{"", "/history", "/values", "/diagnostics"} {
		viewer.Do("GET /instances/app"+path, nil).Want(http.StatusOK).Without(secrets...)
	}

	var issued struct{ Kubeconfig string }
	s.owner.Do("POST /bindings/sandbox/kubeconfig", nil).Want(http.StatusOK).Into(&issued)
	_, token, _ := strings.Cut(issued.Kubeconfig, "token: ")
	secrets = append(secrets, strings.TrimSpace(token), s.owner.Token, servertest.Password, base64.StdEncoding.EncodeToString(s.cluster.Config.KeyData))
	for _, path := range []string{"/audit", "/clusters", "/registries", "/workspaces/" + s.owner.Name + "/bindings/sandbox/secrets"} {
		s.Admin.Do("GET "+path, nil).Want(http.StatusOK).Without(secrets...)
	}
	metrics := httptest.NewRecorder()
	s.ServeHTTP(metrics, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, secret := range secrets {
		if metrics.Code != http.StatusOK || strings.Contains(metrics.Body.String()+s.Logged(), secret) {
			t.Errorf("the metrics (status %d) or the log hold %.20q", metrics.Code, secret)
		}
	}
}

// Helm CVE-2021-32690.
func TestARegistrysCredentialsStayOnItsHost(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.publish(t, "app", files{})
	var authorization atomic.Value
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorization.Store(r.Header.Get("Authorization"))
		s.serveCharts(w, r)
	}))
	defer mirror.Close()
	home := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "apiVersion: v1\nentries: {app: [{version: 1.0.0, urls: [%q]}]}", mirror.URL+"/app")
	}))
	defer home.Close()
	s.Admin.Do("POST /registries", object{
		"name": "private", "url": home.URL, "username": "me", "password": "s3cret", "allowedHosts": []string{mirror.Listener.Addr().String()},
	}).Want(http.StatusCreated).Without("s3cret")
	s.owner.Do("POST /checks", object{"name": "app", "chart": "private/app"}).Want(http.StatusOK)
	if got := authorization.Load(); got != "" {
		t.Errorf("the other host should be called, without credentials; it got %v", got)
	}
}
