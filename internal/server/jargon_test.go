package server_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestWhatCountsAsJargon(t *testing.T) {
	for sentence, want := range map[string]bool{
		"body.name: expected length <= 63":                    true,
		"set plainHttp if that is meant":                      true,
		"cannot unmarshal string into Go value of type int":   true,
		`Get "https://a.example": EOF`:                        true,
		"a lifetime of at most 168h0m0s":                      true,
		"bind it again with --adopt":                          true,
		"`berth capacity` shows what is free":                 true,
		"lower resources.cpuRequest to 500m, or wait 2 hours": false,
	} {
		answer, err := json.Marshal(object{"report": object{"findings": []object{{"notes": []string{sentence}}}}})
		if found := servertest.Jargon("/checks", answer); err != nil || (len(found) > 0) != want {
			t.Errorf("%s: got %v, %v", sentence, found, err)
		}
	}
}

// A viewer gets a code's summary in place of a finding's message.
func TestSummariesOfCodesAreInWords(t *testing.T) {
	for _, code := range report.Codes() {
		page, _ := report.Explain(code)
		answer, err := json.Marshal(object{"message": page.Summary})
		if found := servertest.Jargon("/checks", answer); err != nil || len(found) > 0 {
			t.Errorf("%s: %v, %v", code, found, err)
		}
	}
}

func TestBadInputIsAnsweredInWords(t *testing.T) {
	admin := servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t))).Admin
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }))
	defer page.Close()
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	kubeconfig := `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {token: t}}],
  clusters: [{name: c, cluster: {server: "` + strings.Replace(closed.URL, "http", "https", 1) + `"}}]}`

	for _, c := range []struct {
		request string
		body    any
		want    []string
	}{
		{"POST /workspaces", `{"name": `, []string{"the request is not valid JSON"}},
		{"POST /workspaces", object{}, []string{"the name is missing", `"location":"body.name"`}},
		{"POST /workspaces", object{"name": 1}, []string{"the name must be text"}},
		{"POST /workspaces", object{"name": "a", "colour": 1}, []string{`unknown field \"colour\"`}},
		{"POST /workspaces", object{"name": "a", "description": strings.Repeat("x", 5000)}, []string{"the description can have at most"}},
		{"POST /workspaces", `{"name": "a", "lifetimeSeconds": 1e30}`, []string{"at most 315360000"}},
		{"POST /workspaces", object{"name": "a", "lifetimeSeconds": 604800, "maxLifetimeSeconds": 5400}, []string{"of 7 days is above the maximum of 1 hour 30 minutes"}},
		{"POST /tokens", object{"name": "a b"}, []string{"the name must be up to 63 letters"}},
		{"POST /tokens", object{"name": "a", "expiresAt": "soon"}, []string{"the expiry must be a date and time"}},
		{"GET /users?limit=many", nil, []string{"the limit must be a whole number", `"location":"query.limit"`}},
		{"GET /presets", nil, []string{"the chart is missing"}},
		{"POST /registries", object{"name": "r", "url": closed.URL}, []string{"cannot be reached: connection refused"}},
		{"POST /registries", object{"name": "r", "url": page.URL}, []string{"index.yaml is not a chart index"}},
		{"POST /registries", object{"name": "r", "url": "oci://" + page.Listener.Addr().String()}, []string{"without TLS", `"commandLine":"give --plain-http"`}},
		{"POST /registries", object{"name": "r", "url": page.URL, "caCert": "x"}, []string{"not a certificate"}},
		{"POST /clusters", object{"name": "c", "kubeconfig": "just text"}, []string{"this is not a kubeconfig"}},
		{"POST /clusters", object{"name": "c", "kubeconfig": "clusters: 1"}, []string{"clusters must be a list"}},
		{"POST /clusters", object{"name": "c", "kubeconfig": kubeconfig}, []string{"the API server cannot be reached", "connection refused"}},
		{"POST /clusters", object{"name": "c"}, []string{"give a kubeconfig"}},
	} {
		answer := admin.Do(c.request, c.body)
		for _, want := range c.want {
			if answer.Status < http.StatusBadRequest || !strings.Contains(answer.Body, want) {
				t.Errorf("%s: got %d %s, want %q", c.request, answer.Status, answer.Body, want)
			}
		}
	}
}
