package console_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/console"
)

func ask(method, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	console.Handler().ServeHTTP(answer, httptest.NewRequest(method, path, nil))
	return answer
}

func TestEveryPageHasThePolicyAndAFreshNonce(t *testing.T) {
	seen := map[string]bool{}
	for _, path := range []string{"/", "/index.html", "/workspaces/demo/instances/a.b", "/assets"} {
		answer := ask(http.MethodGet, path)
		policy := answer.Header().Get("Content-Security-Policy")
		if !strings.Contains(policy, "script-src 'self';") || strings.Contains(policy, "unsafe") {
			t.Fatalf("%s has the policy %q", path, policy)
		}
		nonce := regexp.MustCompile(`'nonce-(\w+)'`).FindStringSubmatch(policy)[1]
		if seen[nonce] || !strings.Contains(answer.Body.String(), `nonce="`+nonce+`"`) {
			t.Errorf("%s: the nonce %s is used again, or is not in the page", path, nonce)
		}
		seen[nonce] = true
	}
}

func TestThePagesFilesAreServedAndCached(t *testing.T) {
	assets := regexp.MustCompile(`/assets/[^"]+`).FindAllString(ask(http.MethodGet, "/").Body.String(), -1)
	if len(assets) == 0 {
		t.Fatal("the page names no script")
	}
	for _, path := range assets {
		if answer := ask(http.MethodGet, path); answer.Code != http.StatusOK || !strings.Contains(answer.Header().Get("Cache-Control"), "immutable") {
			t.Errorf("%s: %d %v", path, answer.Code, answer.Header())
		}
	}
}

func TestWhatIsNotAPageIsRefused(t *testing.T) {
	if code := ask(http.MethodGet, "/assets/of-an-older-build.js").Code; code != http.StatusNotFound {
		t.Errorf("a missing script gave %d", code)
	}
	if code := ask(http.MethodPost, "/auth/login").Code; code != http.StatusMethodNotAllowed {
		t.Errorf("a POST gave %d", code)
	}
}
