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
	"github.com/berth-sh/berth/internal/identity"
)

var crossOrigin = http.NewCrossOriginProtection()

// guard stands before every route, ahead of reading its body: it finds the caller, applies the rule, takes the memory, and audits.
func (s *Server) guard(call huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(call)
	// Every body is JSON, whatever curl -d calls it.
	r.Header.Set("Content-Type", "application/json")
	route, visit := routeOf(call.Operation()), visitOf(r.Context())
	workspace := call.Param("workspace")
	admit := func(ctx context.Context) (authz.Caller, error) { return s.admit(ctx, r, route.Rule, workspace) }
	admitted := time.Now()
	caller, err := admit(r.Context())
	visit.user, visit.denied = caller.Name, err != nil
	ctx, event := s.Audit.Begin(authz.WithCaller(r.Context(), caller), audit.Event{
		Actor:     caller.Name,
		Action:    route.ID,
		Workspace: workspace,
		Target:    strings.TrimPrefix(r.URL.Path, apiPrefix),
		Address:   visit.address,
		RequestID: visit.id,
	})
	if err == nil {
		var release func()
		ctx, release, err = s.receive(ctx, w, r, route)
		defer release()
	}
	// Access may have ended while the request waited for its turn, or for its body.
	if err == nil && time.Since(admitted) > accessPeriod {
		caller, err = admit(ctx)
		ctx, visit.denied = authz.WithCaller(ctx, caller), err != nil
	}
	switch {
	case err != nil:
	case route.InSteps:
		ctx, err = event.Start(audit.Step(ctx))
	case !route.ReadOnly:
		ctx, err = event.Start(ctx)
	case route.Rule != authz.Anyone:
		// A change is left to finish, since it may well be what ends the caller's access.
		var stop context.CancelFunc
		ctx, stop = whileAdmitted(ctx, admit)
		defer stop()
	}
	if err == nil {
		ctx, err = s.heedCancellation(ctx, route, r.Header.Get(cancelKeyHeader))
	}
	if err != nil {
		writeProblem(w, s.problemOf(ctx, err))
	} else {
		next(huma.WithContext(call, ctx))
	}

	ended := event.End(outcomeOf(visit.status, visit.denied || lostAccessOf(ctx) != nil), visit.status)
	if !route.ReadOnly || (ended.Outcome == audit.Denied && !s.isVisitor(r.Context(), visit)) {
		s.record(r.Context(), ended)
	}
}

// isVisitor is true of a browser that asks who it is before anyone has signed in, which is not a refusal worth keeping.
// It may hold the cookie of an expired session for weeks, only to be told so.
func (s *Server) isVisitor(ctx context.Context, visit *visit) bool {
	if visit.token == "" || !visit.inCookie || visit.user != "" {
		return visit.token == ""
	}
	ending, _ := s.Users.EndingOf(ctx, visit.token) // In doubt, the refusal is kept.
	return ending == identity.Expired
}

func (s *Server) admit(ctx context.Context, r *http.Request, rule authz.Rule, workspace string) (caller authz.Caller, err error) {
	if crossOrigin.Check(r) != nil {
		return caller, fault.Forbidden.Errorf("requests from another site are refused")
	}
	if token := visitOf(ctx).token; token != "" && rule != authz.Anyone {
		if caller, err = s.Users.Authenticate(ctx, token); err != nil {
			return caller, err
		}
	}
	return authz.Authorize(ctx, s.Members, caller, rule, workspace)
}

// outcomeOf counts the guard's 404, which hides a workspace from a stranger, as the denial that it is.
func outcomeOf(status int, denied bool) audit.Outcome {
	switch {
	case status >= http.StatusInternalServerError:
		return audit.Failed
	case denied, status == http.StatusUnauthorized, status == http.StatusForbidden:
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
