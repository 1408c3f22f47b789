package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/danielgtaylor/huma/v2"

	"github.com/berth-sh/berth/internal/admit"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/report"
)

// Problem is an RFC 9457 problem document.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The cause, as a sentence that stands alone"`
	// CommandLine holds the commands and flags, so that the other sentences are right in the console too.
	CommandLine string         `json:"commandLine,omitempty" doc:"How to follow the detail's advice in a terminal"`
	Errors      []FieldError   `json:"errors,omitempty"`
	Report      *report.Report `json:"report,omitempty" doc:"The check that refused a deployment or a preset"`

	Instances []string `json:"instances,omitempty" doc:"The instances that use what was to be removed, as WORKSPACE/NAME"`
}

// FieldError is a cause that belongs to one part of the request. It never repeats that part, which may be a password.
type FieldError struct {
	Location string `json:"location" doc:"Such as body.name or query.limit"`
	Message  string `json:"message"`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (p *Problem) ContentType(string) string { return "application/problem+json" }

var statuses = map[fault.Kind]int{
	fault.Invalid:         http.StatusUnprocessableEntity,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Forbidden:       http.StatusForbidden,
	fault.NotFound:        http.StatusNotFound,
	fault.Conflict:        http.StatusConflict,
	fault.Stale:           http.StatusPreconditionFailed,
	fault.TooLarge:        http.StatusRequestEntityTooLarge,
	fault.TooMany:         http.StatusTooManyRequests,
	fault.Unavailable:     http.StatusBadGateway,
	fault.Busy:            http.StatusServiceUnavailable,
}

func problem(status int, detail string) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf("%.2000s", fault.Reword(detail))}
}

// problemOf shows the caller an error that is meant for them, and logs any other.
func (s *Server) problemOf(ctx context.Context, err error) *Problem {
	// Whatever failed then, failed because the request was ended.
	err = cmp.Or(lostAccessOf(ctx), err)
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	if refusal, ok := errors.AsType[*admit.Refusal](err); ok {
		p := problem(http.StatusUnprocessableEntity, err.Error())
		p.Report = refusal.Report
		return p
	}
	if refusal, ok := errors.AsType[*admit.PresetRefusal](err); ok {
		p := problem(http.StatusUnprocessableEntity, err.Error())
		p.Report = refusal.Report
		return p
	}
	if db.IsBadText(err) {
		return problem(http.StatusUnprocessableEntity, "the request holds a character that cannot be stored, such as NUL")
	}
	if e, ok := errors.AsType[*fault.Error](err); ok {
		p := problem(statuses[e.Kind], err.Error())
		p.CommandLine = fault.CommandLineOf(err)
		if e.Field != "" {
			p.Errors = []FieldError{{Location: "body." + e.Field, Message: p.Detail}}
		}
		return p
	}
	if ctx.Err() != nil {
		return problem(audit.StatusClientClosed, "the request was cancelled")
	}
	id := visitOf(ctx).id
	s.Log.Error("request failed", "id", id, "error", err)
	switch {
	case db.IsFull(err), errors.Is(err, syscall.ENOSPC):
		return problem(http.StatusInsufficientStorage, "the disk that holds Berth's data is full: an admin must free some space")
	case !s.databaseAnswers(ctx):
		return problem(http.StatusServiceUnavailable, "Berth cannot reach its database: try again shortly")
	default:
		return problem(http.StatusInternalServerError, "Berth could not do this; its log has the cause, under request "+id)
	}
}

// newProblem makes the errors that huma finds by itself, such as a body that does not fit its schema.
func newProblem(status int, detail string, causes ...error) huma.StatusError {
	var fields []FieldError
	var sentences []string
	for _, cause := range causes {
		if e, ok := errors.AsType[*huma.ErrorDetail](cause); ok && len(fields) < 20 {
			field := fieldErrorOf(e)
			fields = append(fields, field)
			sentences = append(sentences, field.Message)
		}
	}
	if len(sentences) > 0 {
		detail = strings.Join(sentences, "; ")
	}
	p := problem(status, detail)
	p.Errors = fields
	return p
}

func writeProblem(w http.ResponseWriter, p *Problem) {
	w.Header().Set("Content-Type", p.ContentType(""))
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // It fails only when the caller has gone.
}

func (s *Server) noSuchRoute(w http.ResponseWriter, r *http.Request) {
	allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, func(method string) bool {
		_, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL})
		return !strings.HasPrefix(pattern, method)
	})
	if len(allowed) == 0 {
		writeProblem(w, problem(http.StatusNotFound, fmt.Sprintf("there is no route %s %s; %s/openapi.json lists them", r.Method, r.URL.Path, apiPrefix)))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	writeProblem(w, problem(http.StatusMethodNotAllowed, fmt.Sprintf("%s takes %s, not %s", r.URL.Path, w.Header().Get("Allow"), r.Method)))
}
