package server

import (
	"context"
	"net/http"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/descriptions"
)

func (s *Server) kindRoutes() {
	handle(s, route{ID: "list-kinds", Pattern: "GET /kinds", Rule: authz.SignedIn, Summary: "List the kinds of workload that are known by a description"}, s.listKinds)
	handle(s, route{ID: "create-kind", Pattern: "POST /kinds", Rule: authz.Admins, Status: http.StatusCreated, Summary: "Describe a kind of workload; this grants it to no workspace"}, s.createKind)
	handle(s, route{ID: "get-kind", Pattern: "GET /kinds/{kind}", Rule: authz.SignedIn, Summary: "Show the description of a kind"}, s.getKind)
	handle(s, route{ID: "put-kind", Pattern: "PUT /kinds/{kind}", Rule: authz.Admins, Summary: "Create or replace the description of a kind"}, s.putKind)
	handle(s, route{ID: "delete-kind", Pattern: "DELETE /kinds/{kind}", Rule: authz.Admins, Summary: "Remove a stored description"}, s.deleteKind)
}

// KindPath names a kind as its CustomResourceDefinition is named.
type KindPath struct {
	Kind string `path:"kind" example:"pytorchjobs.kubeflow.org"`
}

func (s *Server) listKinds(ctx context.Context, page *db.Page) (*answer[db.List[descriptions.Description]], error) {
	return reply(s.Descriptions.List(ctx, *page))
}

func (s *Server) createKind(ctx context.Context, in *struct {
	Body descriptions.DescriptionContent
}) (*answer[descriptions.Description], error) {
	return reply(s.Descriptions.Add(ctx, in.Body))
}

func (s *Server) getKind(ctx context.Context, in *KindPath) (*answer[descriptions.Description], error) {
	return reply(s.Descriptions.Get(ctx, in.Kind))
}

func (s *Server) putKind(ctx context.Context, in *struct {
	KindPath
	Body descriptions.DescriptionContent
}) (*answer[descriptions.Description], error) {
	return reply(s.Descriptions.Put(ctx, in.Kind, in.Body))
}

func (s *Server) deleteKind(ctx context.Context, in *KindPath) (*struct{}, error) {
	return nil, s.Descriptions.Delete(ctx, in.Kind)
}
