package release

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// abortingTransport ends the attempt at the first request that the API server did not answer. Helm would
// carry on past some such errors, skipping a deletion or a record, and call the release failed on others.
type abortingTransport struct {
	next http.RoundTripper
	// allowed is the URL of something that every tenant may read.
	allowed string
	abort   func(error)
}

func (t abortingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusForbidden {
		response, err = t.retryForbidden(request, response)
	}
	switch {
	case request.Context().Err() != nil:
	case err != nil:
		t.abort(err)
	// Outside a namespace, these are also the answers of an extension API that is broken for good.
	case response.StatusCode >= http.StatusBadGateway && strings.Contains(request.URL.Path, "/namespaces/"):
		t.abort(fmt.Errorf("the API server answered %s", response.Status))
	}
	return response, err
}

// retryForbidden believes a refusal only from an API server that knows the tenant's rights: one that has just
// restarted forbids everything until it has read its roles.
func (t abortingTransport) retryForbidden(request *http.Request, refusal *http.Response) (*http.Response, error) {
	again := request.Clone(request.Context())
	if request.GetBody != nil {
		again.Body, _ = request.GetBody() // The bodies of client-go are bytes in memory.
	} else if request.Body != nil && request.Body != http.NoBody {
		return refusal, nil
	}
	_ = refusal.Body.Close()
	probe, err := http.NewRequestWithContext(request.Context(), http.MethodGet, t.allowed, nil)
	if err != nil {
		return nil, err
	}
	answer, err := t.next.RoundTrip(probe)
	if err != nil {
		return nil, err
	}
	if _ = answer.Body.Close(); answer.StatusCode == http.StatusForbidden {
		return nil, errors.New("it refuses the workspace's own account: its API server is still starting, or the binding awaits its repair")
	}
	return t.next.RoundTrip(again)
}
