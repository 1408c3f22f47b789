package servertest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
)

// Object is a JSON object, for writing a request as a client would.
type Object = map[string]any

// Client calls the API as one user, or with no Token as a visitor.
type Client struct {
	T          testing.TB
	URL, Token string
	Header     http.Header
}

// Response is an answer, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   string

	t       testing.TB
	request string
}

// SignIn signs in with Password.
func SignIn(t testing.TB, url, username string) *Client {
	t.Helper()
	c := &Client{T: t, URL: url}
	var session struct{ Token string }
	c.Do("POST /auth/login", Object{"username": username, "password": Password}).Want(http.StatusOK).Into(&session)
	c.Token = session.Token
	return c
}

// User has an admin create a user, and signs them in.
func (c *Client) User(name string) *Client {
	c.T.Helper()
	c.Do("POST /users", Object{"username": name, "password": Password}).Want(http.StatusCreated)
	return SignIn(c.T, c.URL, name)
}

// Member is User, with a role in a workspace.
func (c *Client) Member(workspace, name, role string) *Client {
	c.T.Helper()
	member := c.User(name)
	c.Do("PUT /workspaces/"+workspace+"/members/"+name, Object{"role": role}).Want(http.StatusOK)
	return member
}

// With is the same client with one more header.
func (c *Client) With(name, value string) *Client {
	next := *c
	next.Header = http.Header{}
	maps.Copy(next.Header, c.Header)
	next.Header.Set(name, value)
	return &next
}

// Do sends a request such as "GET /me". A string body is sent as it is, nil not at all, and any other as JSON.
func (c *Client) Do(request string, body any) Response {
	c.T.Helper()
	response, err := c.Try(request, body)
	must(c.T, err)
	return response
}

// Try is Do for a server that may be down, and for goroutines other than the test's.
func (c *Client) Try(request string, body any) (Response, error) {
	data, err := encode(body)
	if err != nil {
		return Response{}, err
	}
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, c.URL+"/api/v1"+path, bytes.NewReader(data))
	if err != nil {
		return Response{}, err
	}
	r.Header.Set("Content-Type", "application/json")
	maps.Copy(r.Header, c.Header)
	if c.Token != "" {
		r.Header.Set("Authorization", "Bearer "+c.Token)
	}
	answer, err := http.DefaultClient.Do(r)
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = answer.Body.Close() }()
	text, err := io.ReadAll(answer.Body)
	for _, complaint := range Jargon(path, text) {
		c.T.Errorf("%s: %s", request, complaint)
	}
	return Response{Status: answer.StatusCode, Header: answer.Header, Body: string(text), t: c.T, request: request}, err
}

func encode(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	}
	return json.Marshal(body)
}

// Want ends the test unless the answer has the status, and each of the texts in its body.
func (r Response) Want(status int, texts ...string) Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: got status %d, want %d: %s", r.request, r.Status, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			r.t.Fatalf("%s: the answer lacks %q: %s", r.request, text, r.Body)
		}
	}
	return r
}

// Without ends the test if the body holds one of the texts.
func (r Response) Without(texts ...string) Response {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Body, text) {
			r.t.Fatalf("%s: the answer shows %q: %s", r.request, text, r.Body)
		}
	}
	return r
}

// Into decodes the body.
func (r Response) Into(value any) {
	r.t.Helper()
	must(r.t, json.Unmarshal([]byte(r.Body), value))
}
