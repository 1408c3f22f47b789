package server

import (
	"context"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/workspace"
)

func (s *Server) memberRoutes() {
	const members = "/workspaces/{workspace}/members"
	handle(s, route{ID: "list-members", Pattern: "GET " + members, Rule: authz.Viewers, Summary: "List a workspace's members"}, s.listMembers)
	handle(s, route{ID: "list-candidates", Pattern: "GET /workspaces/{workspace}/candidates", Rule: authz.Owners, Summary: "Search the users who could be made members"}, s.listCandidates)
	handle(s, route{ID: "get-member", Pattern: "GET " + members + "/{user}", Rule: authz.Viewers, Summary: "Show a member's role"}, s.getMember)
	handle(s, route{ID: "put-member", Pattern: "PUT " + members + "/{user}", Rule: authz.Owners, Summary: "Give a user a role"}, s.putMember)
	handle(s, route{ID: "delete-member", Pattern: "DELETE " + members + "/{user}", Rule: authz.Owners, Summary: "Remove a member and revoke their kubeconfigs"}, s.deleteMember)
}

// MemberPath names a member.
type MemberPath struct {
	WorkspacePath
	UserPath
}

// Membership is the body that gives a role.
type Membership struct {
	Role authz.Role `json:"role" enum:"viewer,deployer,owner"`
}

func (s *Server) listMembers(ctx context.Context, in *struct {
	WorkspacePath
	db.Page
}) (*answer[db.List[workspace.Member]], error) {
	return reply(s.Workspaces.Members(ctx, in.Workspace, in.Page))
}

func (s *Server) listCandidates(ctx context.Context, in *struct {
	WorkspacePath
	UserSearch
	db.Page
}) (*answer[db.List[workspace.Candidate]], error) {
	return reply(s.Workspaces.Candidates(ctx, authz.CallerOf(ctx), in.Workspace, in.Search, in.Page))
}

func (s *Server) getMember(ctx context.Context, in *MemberPath) (*versioned[workspace.Member], error) {
	return replyVersioned(s.Workspaces.Member(ctx, in.Workspace, in.User))
}

func (s *Server) putMember(ctx context.Context, in *struct {
	MemberPath
	etag.Condition
	OwnerConsent
	Body Membership
}) (*versioned[workspace.Member], error) {
	audit.Note(ctx, "role", string(in.Body.Role))
	var member workspace.Member
	err := s.changeAccess(ctx, in.User, in.OwnerConsent, func(ctx context.Context) (err error) {
		member, err = s.Workspaces.PutMember(ctx, in.Workspace, in.User, in.Body.Role, in.Condition)
		return err
	})
	return replyVersioned(member, err)
}

func (s *Server) deleteMember(ctx context.Context, in *struct {
	MemberPath
	etag.Condition
	OwnerConsent
}) (*struct{}, error) {
	return nil, s.changeAccess(ctx, in.User, in.OwnerConsent, func(ctx context.Context) error {
		return s.Workspaces.RemoveMember(ctx, in.Workspace, in.User, in.Condition)
	})
}
