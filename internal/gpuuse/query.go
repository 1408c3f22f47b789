package gpuuse

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/berth-sh/berth/internal/fault"
)

const (
	// window is how far back each reading looks. Readings overlap, so they miss no sample, even one that arrives late.
	window     = 5 * time.Minute
	answerTime = 10 * time.Second
	maxAnswer  = 32 << 20
)

// read asks for the samples themselves, since a maximum or a mean would hide a gap. Its error is a sentence for an admin.
func (s source) read(ctx context.Context) (*Samples, error) {
	chosen, err := matchers(s.Selector)
	if err != nil {
		return nil, err
	}
	names := fmt.Sprintf("__name__=~%q", strings.Join(slices.Sorted(maps.Keys(metrics)), "|"))
	query := fmt.Sprintf("{%s}[%s]", strings.Join(append(chosen, names), ","), model.Duration(window))

	transport := s.transport()
	defer transport.CloseIdleConnections()
	client, err := api.NewClient(api.Config{Address: s.URL, RoundTripper: guarded{s, transport}})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	// With no time given, Prometheus goes by its own clock, and so leaves out none of its latest samples.
	answer, _, err := promv1.NewAPI(client).Query(ctx, query, time.Time{}, promv1.WithTimeout(answerTime))
	if err != nil {
		return nil, explain(err)
	}
	matrix, is := answer.(model.Matrix)
	if !is {
		return nil, errNoPrometheus
	}
	return samplesOf(matrix), nil
}

func (s source) transport() *http.Transport {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	if s.CACertificate != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(s.CACertificate))
	}
	return transport
}

// refusal is an answer that the client is not to follow or read.
type refusal string

func (r refusal) Error() string { return string(r) }

const errNoPrometheus = refusal("what answers at that URL is not the query API of a Prometheus")

// guarded signs requests in and bounds their answers. It lets no redirect through, so credentials go to one host only.
type guarded struct {
	source
	next http.RoundTripper
}

func (g guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if g.credential.Token != "" {
		request.Header.Set("Authorization", "Bearer "+g.credential.Token)
	} else if g.credential.Username != "" {
		request.SetBasicAuth(g.credential.Username, g.credential.Password)
	}
	if g.Tenant != "" {
		request.Header.Set("X-Scope-OrgID", g.Tenant)
	}
	response, err := g.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if err := g.refusalIn(response); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	return response, nil
}

func (g guarded) refusalIn(response *http.Response) error {
	// The client tries GET where a proxy forbids POST.
	denied := response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden && response.Request.Method == http.MethodGet
	switch {
	case denied && g.credential == PrometheusCredential{}:
		return refusal("Prometheus wants credentials: give a token, or a user and a password")
	case denied:
		return refusal("Prometheus does not accept the credentials")
	case response.StatusCode/100 == 3:
		return refusal("that URL redirects to another, which Berth does not follow: give the final one")
	case response.StatusCode == http.StatusNotFound:
		return errNoPrometheus
	}
	return nil
}

func explain(err error) error {
	if refused, is := errors.AsType[refusal](err); is {
		return refused
	}
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return fmt.Errorf("the answer of Prometheus is larger than %d MiB: choose fewer series with a selector", maxAnswer>>20)
	}
	failed, answered := errors.AsType[*promv1.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return refusal("Prometheus did not answer in time")
	case !answered:
		return fmt.Errorf("could not ask Prometheus: %.300s", fault.Describe(err))
	case failed.Type == promv1.ErrBadResponse:
		return errNoPrometheus
	}
	return fmt.Errorf("the query failed in Prometheus: %.300s", fault.Reword(failed.Msg))
}
