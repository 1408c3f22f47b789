package server_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/berth-sh/berth/internal/server/servertest"
)

func TestACancelledRequestChangesNothing(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		cancel := func(c *servertest.Client, key string) servertest.Response {
			return c.Do("POST /cancellations", object{"key": key})
		}
		asked, goOn := make(chan struct{}), make(chan struct{})
		tell, release := sync.OnceFunc(func() { close(asked) }), sync.OnceFunc(func() { close(goOn) })
		repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			tell()
			<-goOn
			_, _ = io.WriteString(w, `{"apiVersion":"v1","entries":{"app":[{"apiVersion":"v2","name":"app","version":"1.0.0","urls":["app.tgz"]}]}}`)
		}))
		defer repository.Close()
		defer release()
		registry := object{"name": "slow", "url": repository.URL, "plainHttp": true}

		// While the registry is tested.
		answers := make(chan servertest.Response, 1)
		go func() {
			answer, _ := s.Admin.With("Cancel-Key", "slow").Try("POST /registries", registry)
			answers <- answer
		}()
		select {
		case <-asked:
		case early := <-answers:
			t.Fatalf("the registry was not asked: %s", early.Body)
		}
		cancel(s.Admin, "slow").Want(http.StatusNoContent)
		release()
		(<-answers).Want(http.StatusConflict, "was cancelled")
		s.Admin.Do("GET /registries/slow", nil).Want(http.StatusNotFound)
		s.Admin.Do("GET /audit?action=create-registry", nil).Want(http.StatusOK, `"outcome":"refused"`).Without("succeeded")

		// Before the request arrives.
		cancel(s.Admin, "early").Want(http.StatusNoContent)
		s.Admin.With("Cancel-Key", "early").Do("POST /workspaces", object{"name": "lab"}).Want(http.StatusConflict, "was cancelled")
		s.Admin.Do("GET /workspaces/lab", nil).Want(http.StatusNotFound)

		// Too late, and another user's key is another key.
		cancel(s.Admin.User("ada"), "late").Want(http.StatusNoContent)
		s.Admin.With("Cancel-Key", "late").Do("POST /registries", registry).Want(http.StatusCreated)
		cancel(s.Admin, "late").Want(http.StatusConflict, "too late")
		s.Admin.Do("GET /registries/slow", nil).Want(http.StatusOK)
	})
}
