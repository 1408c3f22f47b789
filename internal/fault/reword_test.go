package fault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestRealNetworkErrors(t *testing.T) {
	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangUp.Close()
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	late, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()

	for _, c := range []struct {
		ctx       context.Context
		url, want string
	}{
		{t.Context(), closed.URL, "HOST cannot be reached: connection refused"},
		{t.Context(), hangUp.URL, "HOST closed the connection"},
		{t.Context(), strings.Replace(hangUp.URL, "http", "https", 1), "HOST speaks plain HTTP, not TLS"},
		{t.Context(), untrusted.URL, "the certificate of HOST is signed by an unknown authority"},
		{late, hangUp.URL, "HOST did not answer in time"},
	} {
		request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.url+"/hook/s3cret?key=s3cret", nil)
		if err != nil {
			t.Fatal(err)
		}
		_, err = http.DefaultClient.Do(request)
		if got, want := Describe(fmt.Errorf("asking: %w", err)), "asking: "+strings.Replace(c.want, "HOST", request.Host, 1); got != want {
			t.Errorf("%v\n got %s\nwant %s", err, got, want)
		}
	}
}

func TestReword(t *testing.T) {
	var pod struct{ Spec struct{ Replicas int32 } }
	for text, want := range map[string]string{
		`Get "https://a.example/v2/": dial tcp: lookup a.example on 127.0.0.53:53: no such host`:                                           "the name a.example does not resolve",
		`Get "https://a.example/": proxyconnect tcp: dial tcp [::1]:3128: connect: connection refused`:                                     "the proxy [::1]:3128 cannot be reached: connection refused",
		`Get "https://a.example/": tls: failed to verify certificate: x509: certificate is valid for b.example, c.example, not a.example`:  "the certificate of a.example is for another name",
		`probe failed: Get "http://10.0.0.1:80/": context deadline exceeded (Client.Timeout exceeded while awaiting headers); it restarts`: "probe failed: 10.0.0.1:80 did not answer in time; it restarts",
		`read tcp 10.0.0.1:1->10.0.0.2:443: read: connection reset by peer`:                                                                "10.0.0.2:443 closed the connection",
		`Post "https://me:pw@a.example/x": stopped after 10 redirects`:                                                                     "the request to a.example failed: stopped after 10 redirects",

		json.Unmarshal([]byte(`{"Spec":{"Replicas":"2"}}`), &pod).Error():                            "Spec.Replicas must be an integer, not a string",
		json.Unmarshal([]byte(`[]`), new(map[string]any)).Error():                                    "found a list where a map is needed",
		`error converting YAML to JSON: yaml: invalid map key: map[interface {}]interface {}{"a":1}`: "a key is a map or a list; text that begins with { or [ needs quotes",
		`wrong type for value; expected string; got map[string]interface {}`:                         "found a map where a string is needed",
		`nil pointer evaluating interface {}.tag`:                                                    "what should hold tag is not set",

		`the chart refuses these values: see https://a.example/help?topic=tls, or set string: "x"`: `the chart refuses these values: see https://a.example/help?topic=tls, or set string: "x"`,
		`mode: invalid value; expected standalone or cluster`:                                      `mode: invalid value; expected standalone or cluster`,
		`at <b64enc>: invalid value; expected string`:                                              "at <b64enc>: found nothing where a string is needed",
		`invalid value; expected map[string]interface {}`:                                          "found nothing where a map is needed",
		`Upgrade "web" failed: context deadline exceeded`:                                          `Upgrade "web" failed: the time ran out`,
		`tls: private key does not match public key`:                                               "private key does not match public key",
		`the chart refuses these values: dtype must be float32 or float64`:                         `the chart refuses these values: dtype must be float32 or float64`,
	} {
		if got := Reword(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestACommandLineStaysOutOfTheText(t *testing.T) {
	err := fmt.Errorf("web: %w", WithCommandLine(Conflict.Errorf("take it over"), "berth take-over %s", "web"))
	if err.Error() != "web: take it over" || CommandLineOf(err) != "berth take-over web" || !errors.Is(err, Conflict) {
		t.Errorf("got %q and %q", err, CommandLineOf(err))
	}
}
