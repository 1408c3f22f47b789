package server

import (
	"context"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
)

func (s *Server) auditRoutes() {
	handle(s, route{ID: "list-audit-events", Pattern: "GET /audit", Rule: authz.Admins, Summary: "Read the audit log, newest first"}, s.listAuditEvents)
}

func (s *Server) listAuditEvents(ctx context.Context, in *struct {
	audit.Filter
	db.Page
}) (*answer[db.List[audit.Event]], error) {
	return reply(s.Audit.List(ctx, in.Filter, in.Page))
}
