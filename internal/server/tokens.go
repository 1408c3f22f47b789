package server

import (
	"context"
	"net/http"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/identity"
)

func (s *Server) tokenRoutes() {
	handle(s, route{ID: "list-tokens", Pattern: "GET /tokens", Rule: authz.Account, Summary: "List your API tokens"}, s.listTokens)
	handle(s, route{ID: "create-token", Pattern: "POST /tokens", Rule: authz.Account, Summary: "Create an API token", Status: http.StatusCreated}, s.createToken)
	handle(s, route{ID: "delete-token", Pattern: "DELETE /tokens/{name}", Rule: authz.Account, Summary: "Revoke one of your API tokens, with the tokens and kubeconfigs that it made"}, s.deleteToken)
}

func (s *Server) listTokens(ctx context.Context, page *db.Page) (*answer[db.List[identity.Token]], error) {
	return reply(s.Users.Tokens(ctx, authz.CallerOf(ctx).Name, *page))
}

func (s *Server) createToken(ctx context.Context, in *struct{ Body identity.TokenRequest }) (*answer[identity.Token], error) {
	caller := authz.CallerOf(ctx)
	audit.Note(ctx, "name", in.Body.Name)
	if in.Body.Workspace != "" {
		audit.Note(ctx, "workspace", in.Body.Workspace)
		if _, err := authz.Authorize(ctx, s.Members, caller, authz.Viewers, in.Body.Workspace); err != nil {
			return nil, err
		}
	}
	return reply(s.Users.CreateToken(ctx, caller, in.Body))
}

func (s *Server) deleteToken(ctx context.Context, in *struct {
	Name string `path:"name"`
}) (*struct{}, error) {
	return nil, s.revoking(ctx, s.Users.DeleteToken(ctx, authz.CallerOf(ctx).Name, in.Name))
}
