package client

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestASavedTokenGoesOnlyToItsServer(t *testing.T) {
	t.Setenv("BERTH_CONFIG", filepath.Join(t.TempDir(), "new", "config.json"))
	t.Setenv("BERTH_TOKEN", "")
	t.Setenv("BERTH_WORKSPACE", "")
	saved := Profile{Server: "https://berth.example.com", Token: "s3cret", Workspace: "lab"}
	if err := saved.Save(); err != nil {
		t.Fatal(err)
	}
	for server, want := range map[string]Profile{
		"": saved, "berth.example.com/": saved, "https://berth.example.com/api/v1": saved,
		"localhost:8080": {Server: "http://localhost:8080"}, "http://berth.example.com": {Server: "http://berth.example.com"},
	} {
		t.Setenv("BERTH_SERVER", server)
		if got, err := Current(); got != want || err != nil {
			t.Errorf("BERTH_SERVER=%s: %+v, %v", server, got, err)
		}
	}
}

func TestPagesAndOddAnswers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.EscapedPath() + " " + r.FormValue("after") {
		case "/api/v1/a%2Fb ":
			_, _ = fmt.Fprint(w, `{"items": [1], "next": "x&y"}`)
		case "/api/v1/a%2Fb x&y":
			_, _ = fmt.Fprint(w, `{"items": [2], "next": ""}`)
		case "/api/v1/moved ":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		default:
			_, _ = fmt.Fprint(w, "<html>")
		}
	}))
	defer server.Close()
	c := &Client{Server: server.URL}
	if got, err := All[int](t.Context(), c, Path("a/b")); err != nil || !slices.Equal(got, []int{1, 2}) {
		t.Errorf("two pages: %v, %v", got, err)
	}
	for path, want := range map[string]string{"/moved": "307", "/page": "does not answer like a Berth server"} {
		if err := c.Do(t.Context(), http.MethodPost, path, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
