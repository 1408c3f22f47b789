package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/workspace"
)

func (s *Server) workspaceRoutes() {
	handle(s, route{ID: "list-workspaces", Pattern: "GET /workspaces", Rule: authz.SignedIn, Summary: "List your workspaces"}, s.listWorkspaces)
	handle(s, route{ID: "create-workspace", Pattern: "POST /workspaces", Rule: authz.Admins, Status: http.StatusCreated, Summary: "Create a workspace"}, s.createWorkspace)
	handle(s, route{ID: "get-workspace", Pattern: "GET /workspaces/{workspace}", Rule: authz.Viewers, Summary: "Show a workspace"}, s.getWorkspace)
	handle(s, route{ID: "update-workspace", Pattern: "PUT /workspaces/{workspace}", Rule: authz.Admins, Summary: "Replace a workspace's description, lifetimes and idle limit"}, s.updateWorkspace)
	handle(s, route{ID: "delete-workspace", Pattern: "DELETE /workspaces/{workspace}", Rule: authz.Admins, InSteps: true, Summary: "Delete a workspace and the namespaces that Berth made for it"}, s.deleteWorkspace)
}

func (s *Server) listWorkspaces(ctx context.Context, in *struct {
	Search string `query:"search" maxLength:"100" doc:"Part of the name"`
	db.Page
}) (*answer[db.List[workspace.Workspace]], error) {
	return reply(s.Workspaces.List(ctx, authz.CallerOf(ctx), in.Search, in.Page))
}

func (s *Server) createWorkspace(ctx context.Context, in *struct{ Body workspace.NewWorkspace }) (*versioned[workspace.Workspace], error) {
	audit.Note(ctx, "name", in.Body.Name)
	if err := s.Workspaces.Create(ctx, in.Body); err != nil {
		return nil, err
	}
	return s.getWorkspace(ctx, &WorkspacePath{in.Body.Name})
}

func (s *Server) getWorkspace(ctx context.Context, in *WorkspacePath) (*versioned[workspace.Workspace], error) {
	return replyVersioned(s.Workspaces.Get(ctx, authz.CallerOf(ctx), in.Workspace))
}

func (s *Server) updateWorkspace(ctx context.Context, in *struct {
	WorkspacePath
	etag.Condition
	Body workspace.WorkspaceSettings
}) (*versioned[workspace.Workspace], error) {
	var updated workspace.Workspace
	err := s.DB.Tx(ctx, func(ctx context.Context) (err error) {
		if err = s.Workspaces.Update(ctx, in.Workspace, in.Body, in.Condition); err == nil {
			updated, err = s.Workspaces.Get(ctx, authz.CallerOf(ctx), in.Workspace)
		}
		// A stop that was announced under another idle limit should not be shown for long.
		for _, b := range updated.Bindings {
			err = cmp.Or(err, s.Prometheus.ReadSoon(ctx, b.Cluster))
		}
		return err
	})
	return replyVersioned(updated, err)
}
