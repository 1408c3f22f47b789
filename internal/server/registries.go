package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
)

func (s *Server) registryRoutes() {
	handle(s, route{ID: "list-registries", Pattern: "GET /registries", Rule: authz.SignedIn, Summary: "List registries"}, s.listRegistries)
	handle(s, route{ID: "create-registry", Pattern: "POST /registries", Rule: authz.Admins, Status: http.StatusCreated, Cancellable: true, Summary: "Test a registry and add it"}, s.createRegistry)
	handle(s, route{ID: "get-registry", Pattern: "GET /registries/{registry}", Rule: authz.SignedIn, Summary: "Show a registry"}, s.getRegistry)
	handle(s, route{ID: "get-registry-status", Pattern: "GET /registries/{registry}/status", Rule: authz.SignedIn, Summary: "Test whether a registry answers and has charts"}, s.getRegistryStatus)
	handle(s, route{ID: "update-registry", Pattern: "PUT /registries/{registry}", Rule: authz.Admins, Cancellable: true, Summary: "Replace a registry's settings, and its credentials if any are given"}, s.updateRegistry)
	handle(s, route{ID: "delete-registry", Pattern: "DELETE /registries/{registry}", Rule: authz.Admins, Summary: "Forget a registry and its presets"}, s.deleteRegistry)
}

// RegistryPath names a registry.
type RegistryPath struct {
	Registry string `path:"registry"`
}

func (s *Server) listRegistries(ctx context.Context, page *db.Page) (*answer[db.List[catalog.Registry]], error) {
	return reply(s.Catalog.Registries(ctx, *page))
}

func (s *Server) createRegistry(ctx context.Context, in *struct{ Body catalog.NewRegistry }) (*versioned[catalog.Registry], error) {
	audit.Note(ctx, "name", in.Body.Name)
	return replyVersioned(s.Catalog.AddRegistry(ctx, in.Body))
}

func (s *Server) getRegistry(ctx context.Context, in *RegistryPath) (*versioned[catalog.Registry], error) {
	return replyVersioned(s.Catalog.Registry(ctx, in.Registry))
}

func (s *Server) getRegistryStatus(ctx context.Context, in *RegistryPath) (*answer[catalog.RegistryStatus], error) {
	return reply(s.Catalog.Status(ctx, in.Registry))
}

func (s *Server) updateRegistry(ctx context.Context, in *struct {
	RegistryPath
	etag.Condition
	Body catalog.RegistryChange
}) (*versioned[catalog.Registry], error) {
	return replyVersioned(s.Catalog.UpdateRegistry(ctx, in.Registry, in.Body, in.Condition))
}

func (s *Server) deleteRegistry(ctx context.Context, in *struct {
	RegistryPath
	etag.Condition
	InUseConsent
}) (*struct{}, error) {
	registry, err := s.Catalog.Registry(ctx, in.Registry)
	if err := cmp.Or(err, registry.Meets(in.Condition)); err != nil {
		return nil, err
	}
	instances, err := s.Instances.Records.UsingRegistry(ctx, in.Registry)
	if err := cmp.Or(err, in.check(ctx, "registry "+in.Registry, instances, "a chart of another registry")); err != nil {
		return nil, err
	}
	return nil, s.Catalog.DeleteRegistry(ctx, in.Registry, in.Condition)
}
