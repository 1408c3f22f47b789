package server

import (
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/workspace"
)

func (s *Server) secretRoutes() {
	const secrets = bindingPath + "/secrets"
	// A Secret holds 1 MiB, which grows as base64.
	const maxBody = 2 << 20
	handle(s, route{ID: "list-secrets", Pattern: "GET " + secrets, Rule: authz.Deployers, Summary: "List the names and keys of stored Secrets"}, s.listSecrets)
	handle(s, route{ID: "get-secret", Pattern: "GET " + secrets + "/{secret}", Rule: authz.Deployers, Summary: "Show a stored Secret's keys and version, without its values"}, s.getSecret)
	handle(s, route{ID: "put-secret", Pattern: "PUT " + secrets + "/{secret}", Rule: authz.Deployers, MaxBody: maxBody, Summary: "Store a Secret, whose values no route reads back"}, s.putSecret)
	handle(s, route{ID: "delete-secret", Pattern: "DELETE " + secrets + "/{secret}", Rule: authz.Deployers, Summary: "Delete a stored Secret"}, s.deleteSecret)
}

// SecretPath names a stored Secret.
type SecretPath struct {
	BindingPath
	Secret string `path:"secret"`
}

func (s *Server) listSecrets(ctx context.Context, in *struct {
	BindingPath
	db.Page
}) (*answer[db.List[workspace.StoredSecret]], error) {
	binding, err := s.Workspaces.Binding(ctx, in.Workspace, in.Cluster)
	if err != nil {
		return nil, err
	}
	return reply(s.Workspaces.Secrets(ctx, binding, in.Page))
}

func (s *Server) getSecret(ctx context.Context, in *SecretPath) (*versioned[workspace.StoredSecret], error) {
	binding, err := s.Workspaces.Binding(ctx, in.Workspace, in.Cluster)
	if err != nil {
		return nil, err
	}
	return replyVersioned(s.Workspaces.Secret(ctx, binding, in.Secret))
}

func (s *Server) putSecret(ctx context.Context, in *struct {
	SecretPath
	etag.Condition
	Body workspace.SecretContent
}) (*versioned[workspace.StoredSecret], error) {
	binding, err := s.Workspaces.Binding(ctx, in.Workspace, in.Cluster)
	if err != nil {
		return nil, err
	}
	return replyVersioned(s.Workspaces.PutSecret(ctx, binding, in.Secret, in.Body, in.Condition))
}

func (s *Server) deleteSecret(ctx context.Context, in *struct {
	SecretPath
	etag.Condition
}) (*struct{}, error) {
	binding, err := s.Workspaces.Binding(ctx, in.Workspace, in.Cluster)
	if err != nil {
		return nil, err
	}
	return nil, s.Workspaces.DeleteSecret(ctx, binding, in.Secret, in.Condition)
}
