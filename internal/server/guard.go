package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
)

var crossOrigin = http.NewCrossOriginProtection()

// guard stands before every route, ahead of reading its body: it finds the caller, applies the rule, and audits.
func (s *Server) guard(call huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(call)
	// Every body is JSON, whatever curl -d calls it.
	r.Header.Set("Content-Type", "application/json")
	route, visit := routeOf(call.Operation()), visitOf(r.Context())
	event := &audit.Event{
		Action:    route.ID,
		Workspace: call.Param("workspace"),
		Target:    strings.TrimPrefix(r.URL.Path, apiPrefix),
		Address:   visit.address,
		RequestID: visit.id,
	}
	ctx := audit.Collect(r.Context(), event)

	caller, err := s.admit(r, route.Rule, event.Workspace)
	event.Actor, visit.user = caller.Name, caller.Name
	if err != nil {
		writeProblem(w, s.problemOf(ctx, err))
	} else {
		next(huma.WithContext(call, authz.WithCaller(ctx, caller)))
	}

	event.Status, event.Outcome = visit.status, outcomeOf(visit.status, err)
	// A visitor's browser asks who it is before anyone has signed in. That is not a refusal worth keeping.
	if !route.ReadOnly || (event.Outcome == audit.Denied && visit.token != "") {
		s.record(ctx, *event)
	}
}

func (s *Server) admit(r *http.Request, rule authz.Rule, workspace string) (caller authz.Caller, err error) {
	if crossOrigin.Check(r) != nil {
		return caller, fault.Forbidden.Errorf("requests from another site are refused")
	}
	if token := visitOf(r.Context()).token; token != "" && rule != authz.Anyone {
		if caller, err = s.Users.Authenticate(r.Context(), token); err != nil {
			return caller, err
		}
	}
	return authz.Authorize(r.Context(), s.Members, caller, rule, workspace)
}

// outcomeOf counts the guard's 404, which hides a workspace from a stranger, as the denial that it is.
func outcomeOf(status int, denial error) audit.Outcome {
	switch {
	case status >= http.StatusInternalServerError:
		return audit.Failed
	case denial != nil, status == http.StatusUnauthorized, status == http.StatusForbidden:
		return audit.Denied
	case status >= http.StatusBadRequest:
		return audit.Refused
	default:
		return audit.Succeeded
	}
}

// record outlives the request, so that hanging up hides nothing. What the database cannot take goes to the log.
func (s *Server) record(ctx context.Context, event audit.Event) {
	if event.Actor == "" && event.Outcome != audit.Succeeded && !s.strangers.Allow() {
		s.Log.Warn("too many refusals without a sign-in to store them", "event", event)
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := s.Audit.Record(ctx, event); err != nil {
		s.Log.Error("could not store an audit event", "event", event, "error", err)
	}
}
