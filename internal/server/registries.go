package server

import (
	"context"
	"net/http"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/db"
)

func (s *Server) registryRoutes() {
	handle(s, route{ID: "list-registries", Pattern: "GET /registries", Rule: authz.SignedIn, Summary: "List registries"}, s.listRegistries)
	handle(s, route{ID: "create-registry", Pattern: "POST /registries", Rule: authz.Admins, Status: http.StatusCreated, Summary: "Test a registry and add it"}, s.createRegistry)
	handle(s, route{ID: "get-registry", Pattern: "GET /registries/{registry}", Rule: authz.SignedIn, Summary: "Show a registry"}, s.getRegistry)
	handle(s, route{ID: "update-registry", Pattern: "PUT /registries/{registry}", Rule: authz.Admins, Summary: "Replace a registry's settings, and its credentials if any are given"}, s.updateRegistry)
	handle(s, route{ID: "delete-registry", Pattern: "DELETE /registries/{registry}", Rule: authz.Admins, Summary: "Forget a registry and its presets"}, s.deleteRegistry)
}

// RegistryPath names a registry.
type RegistryPath struct {
	Registry string `path:"registry"`
}

func (s *Server) listRegistries(ctx context.Context, page *db.Page) (*answer[db.List[catalog.Registry]], error) {
	return reply(s.Catalog.Registries(ctx, *page))
}

func (s *Server) createRegistry(ctx context.Context, in *struct{ Body catalog.NewRegistry }) (*answer[catalog.Registry], error) {
	audit.Note(ctx, "name", in.Body.Name)
	return reply(s.Catalog.AddRegistry(ctx, in.Body))
}

func (s *Server) getRegistry(ctx context.Context, in *RegistryPath) (*answer[catalog.Registry], error) {
	return reply(s.Catalog.Registry(ctx, in.Registry))
}

func (s *Server) updateRegistry(ctx context.Context, in *struct {
	RegistryPath
	Body catalog.RegistryChange
}) (*answer[catalog.Registry], error) {
	return reply(s.Catalog.UpdateRegistry(ctx, in.Registry, in.Body))
}

func (s *Server) deleteRegistry(ctx context.Context, in *RegistryPath) (*struct{}, error) {
	return nil, s.Catalog.DeleteRegistry(ctx, in.Registry)
}
