package cli

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/identity"
)

func TestTimesAgreeWithTheirSentencesOnTheServersClock(t *testing.T) {
	for _, ahead := range []time.Duration{0, 5 * time.Hour, -5 * time.Hour} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
		}))
		t.Cleanup(server.Close)
		r := &remote{Client: &client.Client{Server: server.URL}}
		if err := r.Do(t.Context(), http.MethodGet, "/me", nil); err != nil {
			t.Fatal(err)
		}
		now := time.Now().Add(ahead)
		past, future := now.Add(-20*time.Minute-10*time.Second), now.Add(72*time.Hour+10*time.Second)
		for _, c := range [][2]string{
			{r.ago(past), "20m ago"},
			{r.ago(future), "0s ago"},
			{r.expires(past), "expired 20m ago"},
			{r.expires(future), "expires in 3d"},
			{r.expiry(future), "in 3d"},
			{signOnNote(r, identity.Token{ExpiresAt: future, SignOnBy: past}), " (your sign-on expired 20m ago)"},
		} {
			if c[0] != c[1] {
				t.Errorf("with the server %s ahead: got %q, want %q", ahead, c[0], c[1])
			}
		}
	}
}
