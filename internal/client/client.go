// Package client calls a Berth server's API. Bodies are the types that the server itself uses.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/report"
)

// Client acts as one user on one server.
type Client struct {
	// Server is the address without /api/v1.
	Server string
	Token  string

	when etag.Condition
	// ahead is the time.Duration by which the server's clock is ahead of this machine's.
	ahead atomic.Int64
}

// When is a client whose changes are made only if the condition holds. Any other is refused with status 412.
func (c *Client) When(condition etag.Condition) *Client {
	return &Client{Server: c.Server, Token: c.Token, when: condition}
}

// Problem is the server's refusal.
type Problem struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// CommandLine is how to follow the detail's advice in a terminal.
	CommandLine string `json:"commandLine"`
	// Errors tie the refusal to parts of the request.
	Errors []struct{ Location, Message string } `json:"errors"`
	// Report is the check that refused a deployment, if that is what happened.
	Report *report.Report `json:"report"`
	// Instances use the registry or the preset that was not removed.
	Instances []string `json:"instances"`
}

func (p *Problem) Error() string {
	if p.CommandLine != "" {
		return report.Plain(p.Detail + "\nhint: " + p.CommandLine)
	}
	return report.Plain(p.Detail)
}

// StatusOf is the HTTP status of a refusal, and 0 for any other error.
func StatusOf(err error) int {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status
	}
	return 0
}

// Path joins segments, each escaped, into a path below /api/v1.
func Path(segments ...string) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}

// Query adds to a path those of the key and value pairs that have a value.
func Query(path string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] == "" {
			continue
		}
		separator := "?"
		if strings.Contains(path, "?") {
			separator = "&"
		}
		path += separator + pairs[i] + "=" + url.QueryEscape(pairs[i+1])
	}
	return path
}

// Call sends body, unless it is nil, as JSON and decodes the answer.
func Call[T any](ctx context.Context, c *Client, method, path string, body any) (answer T, err error) {
	stream, err := c.Open(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	defer func() { _ = stream.Close() }()
	decoder := json.NewDecoder(stream)
	decoder.UseNumber()
	if err := decoder.Decode(&answer); err != nil && !errors.Is(err, io.EOF) {
		return answer, fmt.Errorf("%s does not answer like a Berth server: %w", c.Server, err)
	}
	return answer, nil
}

// Get is Call for a GET.
func Get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return Call[T](ctx, c, http.MethodGet, path, nil)
}

// All reads every page of a list.
func All[T any](ctx context.Context, c *Client, path string) ([]T, error) {
	items := []T{}
	for after := ""; ; {
		page, err := Get[struct {
			Items []T
			Next  string
		}](ctx, c, Query(path, "limit", "500", "after", after))
		items, after = append(items, page.Items...), page.Next
		if err != nil || after == "" {
			return items, err
		}
	}
}

// Do is Call for an answer that is of no interest.
func (c *Client) Do(ctx context.Context, method, path string, body any) error {
	_, err := Call[json.RawMessage](ctx, c, method, path, body)
	return err
}

// Open returns the body of a successful answer as it arrives. A refusal is a *Problem.
func (c *Client) Open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	request, err := c.request(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	response, err := direct.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the Berth server at %s: %w", c.Server, errors.Unwrap(err))
	}
	c.setClock(response.Header)
	if response.StatusCode < http.StatusMultipleChoices {
		return answerBody{response}, nil
	}
	defer func() { _ = response.Body.Close() }()
	problem := &Problem{Status: response.StatusCode, Detail: fmt.Sprintf("%s answers %s", c.Server, response.Status)}
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	_ = decoder.Decode(problem) // A proxy's error page leaves the detail above.
	return nil, problem
}

// answerBody ends with an error if the server says, in a trailer, that it has cut the answer short.
type answerBody struct{ *http.Response }

func (a answerBody) Read(into []byte) (int, error) {
	n, err := a.Body.Read(into)
	if why := a.Trailer.Get("Berth-Error"); errors.Is(err, io.EOF) && why != "" {
		return n, fmt.Errorf("the server has ended the stream: %s", report.Plain(why))
	}
	return n, err
}

func (a answerBody) Close() error { return a.Body.Close() }

// direct follows no redirect, which would turn a POST into a GET or carry a password elsewhere.
var direct = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (c *Client) request(ctx context.Context, method, path string, body any) (*http.Request, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.Server+"/api/v1"+path, &content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for header, value := range map[string]string{"If-Match": c.when.IfMatch, "If-None-Match": c.when.IfNoneMatch} {
		if value != "" && method != http.MethodGet {
			request.Header.Set(header, value)
		}
	}
	return request, nil
}
