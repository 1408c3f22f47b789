package server

import (
	"context"
	"maps"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
)

func (s *Server) auditRoutes() {
	handle(s, route{ID: "list-audit-events", Pattern: "GET /audit", Rule: authz.Admins, Summary: "Read the audit log, newest first"}, s.listAuditEvents)
	handle(s, route{ID: "list-audit-actions", Pattern: "GET /audit/actions", Rule: authz.Admins, Summary: "List the actions that the audit log can be filtered by"}, s.listAuditActions)
}

func (s *Server) listAuditEvents(ctx context.Context, in *struct {
	audit.Filter
	db.Page
}) (*answer[db.List[audit.Event]], error) {
	return reply(s.Audit.List(ctx, in.Filter, in.Page))
}

// AuditAction is a value of an event's action.
type AuditAction struct {
	Name    string `json:"name"`
	Summary string `json:"summary,omitempty" doc:"That of the route, for a change that is asked for"`
}

// listAuditActions gives each route that changes something, and whatever else the log holds: denied reads, and what Berth did by itself.
func (s *Server) listAuditActions(ctx context.Context, _ *struct{}) (*answer[db.List[AuditAction]], error) {
	logged, err := s.Audit.Actions(ctx)
	summaries := map[string]string{}
	for _, name := range logged {
		summaries[name] = ""
	}
	for _, path := range s.api.OpenAPI().Paths {
		for _, operation := range []*huma.Operation{path.Get, path.Post, path.Put, path.Patch, path.Delete} {
			if operation != nil && !routeOf(operation).ReadOnly {
				summaries[operation.OperationID] = operation.Summary
			}
		}
	}
	var actions db.List[AuditAction]
	for _, name := range slices.Sorted(maps.Keys(summaries)) {
		actions.Items = append(actions.Items, AuditAction{Name: name, Summary: summaries[name]})
	}
	return reply(actions, err)
}
