package server

import (
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

const instancePath = "/workspaces/{workspace}/instances/{name}"

func (s *Server) instanceRoutes() {
	handle(s, route{ID: "list-instances", Pattern: "GET /workspaces/{workspace}/instances", Rule: authz.Viewers, Summary: "List instances by name"}, s.listInstances)
	handle(s, route{ID: "get-instance", Pattern: "GET " + instancePath, Rule: authz.Viewers, Summary: "Show an instance and its latest operation"}, s.getInstance)
	handle(s, route{ID: "list-revisions", Pattern: "GET " + instancePath + "/history", Rule: authz.Viewers, Summary: "List an instance's revisions, newest first"}, s.listRevisions)
	handle(s, route{ID: "list-values", Pattern: "GET " + instancePath + "/values", Rule: authz.Viewers, Summary: "List an instance's effective values with their origins"}, s.listValues)
	handle(s, route{ID: "list-shares", Pattern: "GET /workspaces/{workspace}/bindings/{cluster}/shares", Rule: authz.Viewers, Summary: "Divide the use of a binding's quota by instance"}, s.listShares)
	s.volumeRoutes()
}

func (s *Server) listInstances(ctx context.Context, in *struct {
	WorkspacePath
	instance.Filter
	db.Page
}) (*answer[db.List[instance.InstanceSummary]], error) {
	list, err := s.Instances.Health.List(ctx, in.Workspace, in.Filter, in.Page)
	if err == nil {
		err = s.Instances.Lines.FillPositions(ctx, list.Items)
	}
	return reply(list, err)
}

func (s *Server) getInstance(ctx context.Context, ref *instance.Ref) (*answer[instance.Instance], error) {
	return reply(s.Instances.Views.Get(ctx, *ref))
}

func (s *Server) listRevisions(ctx context.Context, in *struct {
	instance.Ref
	db.Page
}) (*answer[db.List[instance.Revision]], error) {
	return reply(s.Instances.Views.History(ctx, in.Ref, in.Page))
}

func (s *Server) listValues(ctx context.Context, ref *instance.Ref) (*answer[db.List[instance.EffectiveValue]], error) {
	values, err := s.Instances.Views.Origins(ctx, *ref)
	return reply(db.List[instance.EffectiveValue]{Items: values}, err)
}

func (s *Server) listShares(ctx context.Context, in *struct {
	WorkspacePath
	Cluster string `path:"cluster"`
}) (*answer[db.List[instance.Share]], error) {
	shares, err := s.Instances.Inspector.Shares(ctx, in.Workspace, in.Cluster)
	return reply(db.List[instance.Share]{Items: shares}, err)
}
