package signon_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/signon"
)

func TestEachFailureOfTheProviderHasItsCode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.atKeyboard("1", "ada@example.com", "staff")
	// ends starts a sign-on, and lets meddle change what the browser brings back from the provider.
	ends := func(failure string, meddle func(answer url.Values)) {
		t.Helper()
		browser, callback := visit(t, s.URL+"/api/v1/auth/oidc/start?next=/account", signon.CallbackPath+"?")
		answer := callback.Query()
		meddle(answer)
		callback.RawQuery, browser.CheckRedirect = answer.Encode(), nil
		page, err := browser.Get(callback.String())
		if err != nil {
			t.Fatal(err)
		}
		_ = page.Body.Close()
		if last := page.Request.URL.String(); last != s.URL+"/sign-in?error="+failure+"&next=%2Faccount" {
			t.Errorf("want %s; ended at %s", failure, last)
		}
		s.admin.Do("GET /audit?limit=1&action=sign-on", nil).Want(http.StatusOK, `"failure":"`+failure+`"`).Without("555")
	}
	ends("provider-refused", func(answer url.Values) { answer.Set("error", "Call 555") })
	ends("bad-answer", func(answer url.Values) { answer.Set("code", "never-issued") })
	ends("provider-unavailable", func(url.Values) { s.down.Store(true) })
	s.down.Store(false)

	s.unverifyEmail()
	ends("unverified-email", func(url.Values) {})
	s.admin.Do("GET /users/ada@example.com", nil).Want(http.StatusNotFound)
}

func TestASignOnThatCannotStartHasItsCode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.down.Store(true)
	s.wantRefusal(t, "provider-unavailable")
	if _, last := visit(t, s.URL+"/api/v1/auth/oidc/start?challenge=without-a-port", ""); !strings.HasSuffix(last.String(), "/sign-in?error=failed") {
		t.Errorf("ended at %s", last)
	}
}
