package grant

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Narrowing wraps a tenant's connection to an API server, and applies Narrow to what is written into an isolated
// namespace. Below Helm, it reaches installs, hooks, rollbacks and dry runs alike, and leaves stored manifests as they are.
func Narrowing(next http.RoundTripper) http.RoundTripper { return narrowing{next} }

type narrowing struct{ next http.RoundTripper }

var policyPath = regexp.MustCompile(`^(.*)/apis/networking[.]k8s[.]io/v1/namespaces/([^/]+)/networkpolicies(/[^/]+)?$`)

func (n narrowing) RoundTrip(request *http.Request) (*http.Response, error) {
	path := policyPath.FindStringSubmatch(request.URL.Path)
	if path == nil || request.Body == nil {
		return n.next.RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	if err := errors.Join(err, request.Body.Close()); err != nil {
		return nil, err
	}
	// What cannot be read here is left for the cluster to judge.
	var policy map[string]any
	if json.Unmarshal(body, &policy) == nil && len(Narrow(policy)) > 0 {
		isolated, err := n.isolated(request, path[1]+"/api/v1/namespaces/"+path[2])
		if err == nil && isolated {
			body, err = json.Marshal(policy)
		}
		if err != nil {
			return nil, err
		}
	}
	request = request.Clone(request.Context())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return n.next.RoundTrip(request)
}

// isolated reads the namespace with the credentials of a request. If that is refused, the request will be too.
func (n narrowing) isolated(like *http.Request, path string) (bool, error) {
	request := like.Clone(like.Context())
	request.Method, request.Body, request.GetBody, request.ContentLength = http.MethodGet, nil, nil, 0
	request.URL.Path, request.URL.RawPath, request.URL.RawQuery = path, "", ""
	request.Header.Set("Accept", "application/json")
	response, err := n.next.RoundTrip(request)
	if err != nil {
		return false, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return false, nil
	}
	var namespace metav1.PartialObjectMetadata
	if err := json.NewDecoder(response.Body).Decode(&namespace); err != nil {
		return false, fmt.Errorf("read %s: %w", path, err)
	}
	terms, _ := Of(&namespace)
	return terms.Isolated, nil
}

// WrappedRoundTripper lets client-go reach the connections below.
func (n narrowing) WrappedRoundTripper() http.RoundTripper { return n.next }
