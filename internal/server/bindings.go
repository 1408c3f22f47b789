package server

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/workspace"
)

const bindingPath = "/workspaces/{workspace}/bindings/{cluster}"

func (s *Server) bindingRoutes() {
	handle(s, route{ID: "list-bindings", Pattern: "GET /workspaces/{workspace}/bindings", Rule: authz.Viewers, Summary: "List a workspace's bindings, with the use of their quotas"}, s.listBindings)
	handle(s, route{ID: "get-binding", Pattern: "GET " + bindingPath, Rule: authz.Viewers, Summary: "Show a binding, with the use of its quota"}, s.getBinding)
	handle(s, route{ID: "put-binding", Pattern: "PUT " + bindingPath, Rule: authz.Admins, InSteps: true, Summary: "Create or replace a binding, and repair its objects"}, s.putBinding)
	handle(s, route{ID: "preview-binding", Pattern: "POST " + bindingPath + "/preview", Rule: authz.Admins, ReadOnly: true, Summary: "Give the errors and warnings of a binding without saving it"}, s.previewBinding)
	handle(s, route{ID: "delete-binding", Pattern: "DELETE " + bindingPath, Rule: authz.Admins, InSteps: true, Summary: "Remove a binding, and its namespace unless that was adopted"}, s.deleteBinding)
	handle(s, route{ID: "create-kubeconfig", Pattern: "POST " + bindingPath + "/kubeconfig", Rule: authz.Deployers, Summary: "Issue a short-lived kubeconfig for the binding's namespace"}, s.createKubeconfig)
}

// BindingPath names a binding.
type BindingPath struct {
	WorkspacePath
	ClusterPath
}

func (s *Server) listBindings(ctx context.Context, in *struct {
	WorkspacePath
	db.Page
}) (*answer[db.List[workspace.BindingState]], error) {
	return reply(s.Workspaces.States(ctx, in.Workspace, in.Page))
}

func (s *Server) getBinding(ctx context.Context, in *BindingPath) (*versioned[workspace.BindingState], error) {
	return replyVersioned(s.Workspaces.State(ctx, in.Workspace, in.Cluster))
}

func (s *Server) putBinding(ctx context.Context, in *struct {
	BindingPath
	etag.Condition
	Body *workspace.BindingRequest
}) (*versioned[workspace.BindingState], error) {
	state, err := s.Workspaces.Bind(ctx, in.Workspace, in.Cluster, orZero(in.Body), in.Condition)
	if err == nil {
		audit.Note(ctx, "namespace", state.Namespace)
		audit.Note(ctx, "adopted", strconv.FormatBool(state.Adopted))
		audit.Note(ctx, "podSecurity", state.PodSecurity)
		audit.Note(ctx, "quota", fmt.Sprint(state.Quota)[len("map"):])
		audit.Note(ctx, "isolated", strconv.FormatBool(state.IsIsolated()))
		grants, _ := json.Marshal(state.Grants) // Strings and a flag always have a JSON form.
		audit.Note(ctx, "grants", string(grants))
	}
	return replyVersioned(state, err)
}

func (s *Server) previewBinding(ctx context.Context, in *struct {
	BindingPath
	Body *workspace.BindingRequest
}) (*answer[workspace.BindingState], error) {
	return reply(s.Workspaces.Preview(ctx, in.Workspace, in.Cluster, orZero(in.Body)))
}

func (s *Server) createKubeconfig(ctx context.Context, in *struct {
	BindingPath
	Seconds int `query:"lifetimeSeconds" minimum:"600" maximum:"43200" default:"3600"`
}) (*answer[workspace.Kubeconfig], error) {
	binding, err := s.Workspaces.Binding(ctx, in.Workspace, in.Cluster)
	if err != nil {
		return nil, err
	}
	return reply(s.Workspaces.Kubeconfig(ctx, binding, authz.CallerOf(ctx), time.Duration(in.Seconds)*time.Second))
}
