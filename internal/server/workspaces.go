package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/workspace"
)

func (s *Server) workspaceRoutes() {
	handle(s, route{ID: "list-workspaces", Pattern: "GET /workspaces", Rule: authz.SignedIn, Summary: "List your workspaces"}, s.listWorkspaces)
	handle(s, route{ID: "create-workspace", Pattern: "POST /workspaces", Rule: authz.Admins, Status: http.StatusCreated, Summary: "Create a workspace"}, s.createWorkspace)
	handle(s, route{ID: "get-workspace", Pattern: "GET /workspaces/{workspace}", Rule: authz.Viewers, Summary: "Show a workspace"}, s.getWorkspace)
	handle(s, route{ID: "update-workspace", Pattern: "PUT /workspaces/{workspace}", Rule: authz.Admins, Summary: "Replace a workspace's description and lifetimes"}, s.updateWorkspace)
	handle(s, route{ID: "delete-workspace", Pattern: "DELETE /workspaces/{workspace}", Rule: authz.Admins, InSteps: true, Summary: "Delete a workspace and the namespaces that Berth made for it"}, s.deleteWorkspace)
}

func (s *Server) listWorkspaces(ctx context.Context, in *struct {
	Search string `query:"search" maxLength:"100" doc:"Part of the name"`
	db.Page
}) (*answer[db.List[workspace.Workspace]], error) {
	return reply(s.Workspaces.List(ctx, authz.CallerOf(ctx), in.Search, in.Page))
}

func (s *Server) createWorkspace(ctx context.Context, in *struct{ Body workspace.NewWorkspace }) (*answer[workspace.Workspace], error) {
	audit.Note(ctx, "name", in.Body.Name)
	if err := s.Workspaces.Create(ctx, in.Body); err != nil {
		return nil, err
	}
	return s.getWorkspace(ctx, &WorkspacePath{in.Body.Name})
}

func (s *Server) getWorkspace(ctx context.Context, in *WorkspacePath) (*answer[workspace.Workspace], error) {
	return reply(s.Workspaces.Get(ctx, authz.CallerOf(ctx), in.Workspace))
}

func (s *Server) updateWorkspace(ctx context.Context, in *struct {
	WorkspacePath
	Body workspace.WorkspaceSettings
}) (*answer[workspace.Workspace], error) {
	if err := s.Workspaces.Update(ctx, in.Workspace, in.Body); err != nil {
		return nil, err
	}
	return s.getWorkspace(ctx, &in.WorkspacePath)
}

// Removal is embedded in the input of a route that deletes what instances run in.
type Removal struct {
	RemoveInstances bool `query:"removeInstances" doc:"Uninstall the instances first, and wait for that. Without it, any instance is a conflict"`
}

func (s *Server) deleteWorkspace(ctx context.Context, in *struct {
	WorkspacePath
	Removal
}) (*struct{}, error) {
	if err := s.vacate(ctx, in.Workspace, "", in.Removal); err != nil {
		return nil, err
	}
	return nil, s.Workspaces.Delete(ctx, in.Workspace)
}

// vacate leaves a workspace with no instances on a cluster, or on any if cluster is empty, or fails.
func (s *Server) vacate(ctx context.Context, workspace, cluster string, removal Removal) error {
	names, err := s.Instances.Records.Names(ctx, workspace, cluster)
	if err != nil || len(names) == 0 {
		return err
	}
	listed := fmt.Sprintf("%.300s", strings.Join(names, ", "))
	if !removal.RemoveInstances {
		return fault.Conflict.Errorf("workspace %s still has instances (%s): uninstall them, or ask to remove them too", workspace, listed)
	}
	audit.Note(ctx, "instances", listed)
	return s.Instances.Removals.RemoveAll(ctx, authz.CallerOf(ctx).Name, workspace, cluster)
}
