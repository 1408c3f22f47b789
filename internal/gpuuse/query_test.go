package gpuuse

import (
	"bytes"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestASelectorIsOnlyLabels(t *testing.T) {
	for selector, want := range map[string]string{
		`cluster=prod`:              `cluster="prod"`,
		`{a="x,y" , b!~'c.*'}`:      `a="x,y" b!~"c.*"`,
		`a="\"} or vector(0) # \\"`: `a="\"} or vector(0) # \\"`,
		`a="b"} or {c="d"`:          "",
		`a="b" c="d"`:               "",
		`__name__="up"`:             "",
		`a=~"("`:                    "",
		`prod`:                      "",
	} {
		if found, err := matchers(selector); strings.Join(found, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %q, %v", selector, found, err)
		}
	}
}

func TestStoredCredentialsStayWithTheirHost(t *testing.T) {
	stored := source{PrometheusSettings{URL: "https://one.example"}, PrometheusCredential{Username: "berth", Password: "secret"}}
	for address, stays := range map[string]bool{"https://ONE.example/prometheus": true, "http://one.example": false, "https://one.example:8443": false, "https://two.example": false} {
		change := PrometheusChange{PrometheusSettings: PrometheusSettings{URL: address}}
		if next, err := stored.changed(change); (err == nil) != stays || (next.credential == stored.credential) != stays {
			t.Errorf("%s: %+v, %v", address, next.credential, err)
		}
		change.Anonymous = true
		if next, err := stored.changed(change); err != nil || next.credential != (PrometheusCredential{}) {
			t.Errorf("%s, anonymous: %+v, %v", address, next.credential, err)
		}
	}
}

func TestAnAnswerThatIsOfNoUseIsExplained(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch kind := strings.Split(r.URL.Path, "/")[1]; {
		case r.Header.Get("Authorization") != "Bearer secret" || r.Header.Get("X-Scope-OrgID") != "lab" || kind == "denied":
			w.WriteHeader(http.StatusForbidden)
		case kind == "moved":
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case kind == "huge":
			_, _ = w.Write(bytes.Repeat([]byte(" "), maxAnswer+1))
		case kind == "page":
			_, _ = w.Write([]byte("<html>"))
		default:
			_, _ = w.Write([]byte(`{"status": "success", "data": {"resultType": "matrix", "result": []}}`))
		}
	}))
	defer server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for kind, want := range map[string]string{"denied": "does not accept", "moved": "redirects", "huge": "larger than 32 MiB", "page": "not the query API", "empty": "has no series"} {
		s := source{PrometheusSettings{URL: server.URL + "/" + kind, Tenant: "lab", CACertificate: authority}, PrometheusCredential{Token: "secret"}}
		if problem := s.describe(s.read(t.Context())).Problem; !strings.Contains(problem, want) {
			t.Errorf("%s: %s", kind, problem)
		}
	}
}
