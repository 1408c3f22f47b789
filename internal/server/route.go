package server

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/berth-sh/berth/internal/authz"
)

// defaultMaxBody is the most that a request may carry, unless its route says otherwise.
const defaultMaxBody = 1 << 20

// route describes one operation of the API.
type route struct {
	// ID is the OpenAPI operationId and the audit log's action.
	ID string
	// Pattern is a method and a path under /api/v1. A {workspace} in it is the one that Rule speaks of.
	Pattern string
	Rule    authz.Rule
	Summary string
	// Status is that of success, if not 200 (or 204, for an answer with no body).
	Status int
	// MaxBody replaces defaultMaxBody.
	MaxBody int64
	// Pulls marks a request that may pull a chart, and so needs more memory. One with a larger MaxBody is taken to.
	Pulls bool
	// Streams marks an answer that may go on for hours.
	Streams bool
	// ReadOnly marks a POST that changes nothing, which like a GET is audited only when denied.
	ReadOnly bool
	// Changes marks a GET that changes something, which is audited like any other change.
	Changes bool
	// InSteps marks a change that goes on after its first transaction. Its audit event stays started until it is answered.
	InSteps bool
	// Cancellable marks a change that does nothing before its first write to the database, and so can be cancelled until then.
	Cancellable bool
}

// answer is a response that is only a JSON body.
type answer[T any] struct{ Body T }

// reply turns a domain call's results into a handler's.
func reply[T any](body T, err error) (*answer[T], error) {
	if err != nil {
		return nil, err
	}
	return &answer[T]{Body: body}, nil
}

// versioned is an answer whose body has a version.
type versioned[T any] struct {
	ETag string `header:"ETag"`
	Body T
}

// replyVersioned is reply, with the version as the ETag header too.
func replyVersioned[T interface{ Tag() string }](body T, err error) (*versioned[T], error) {
	if err != nil {
		return nil, err
	}
	return &versioned[T]{ETag: body.Tag(), Body: body}, nil
}

// WorkspacePath is embedded in the input of each route below a workspace. huma needs it exported.
type WorkspacePath struct {
	Workspace string `path:"workspace"`
}

// handle registers a route. The handler runs once the guard has applied the rule, and its errors become problem documents.
// An instance gets its health and its place in line here, so that no answer lacks them. One that may be repeated was stored with its own health.
func handle[In, Out any](s *Server, r route, handler func(context.Context, *In) (*Out, error)) {
	huma.Register(s.api, r.operation(), func(ctx context.Context, in *In) (*Out, error) {
		out, err := handler(ctx, in)
		if err != nil {
			return nil, s.problemOf(ctx, err)
		}
		if shown, is := any(out).(*instanceAnswer); is && shown.Body.Health.State == "" {
			s.Instances.Health.Fill(ctx, &shown.Body.InstanceSummary)
		}
		if shown, is := any(out).(*instanceAnswer); is {
			s.Instances.Lines.Fill(ctx, &shown.Body)
		}
		return out, nil
	})
}

func (r route) operation() huma.Operation {
	method, path, _ := strings.Cut(r.Pattern, " ")
	r.ReadOnly = r.ReadOnly || method == http.MethodGet && !r.Changes
	operation := huma.Operation{
		OperationID:   r.ID,
		Method:        method,
		Path:          path,
		Summary:       r.Summary,
		DefaultStatus: r.Status,
		// The guard has read the body, within its limits, before huma does.
		MaxBodyBytes:    -1,
		BodyReadTimeout: -1,
		Metadata:        map[string]any{"route": r},
		Extensions:      map[string]any{"x-rule": r.Rule},
	}
	if r.Rule != authz.Anyone {
		operation.Security = []map[string][]string{{"bearer": {}}, {"cookie": {}}}
	}
	return operation
}

func (r route) maxBody() int64 {
	if r.Rule == authz.Anyone {
		return smallBody
	}
	return cmp.Or(r.MaxBody, defaultMaxBody)
}

// routeOf is the zero route, whose rule nobody meets, for an operation that bypassed handle.
func routeOf(operation *huma.Operation) route {
	r, _ := operation.Metadata["route"].(route)
	return r
}
