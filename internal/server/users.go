package server

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/identity"
)

func (s *Server) userRoutes() {
	handle(s, route{ID: "list-users", Pattern: "GET /users", Rule: authz.Admins, Summary: "List users"}, s.listUsers)
	handle(s, route{ID: "create-user", Pattern: "POST /users", Rule: authz.Admins, Cancellable: true, Summary: "Create a user", Status: http.StatusCreated}, s.createUser)
	handle(s, route{ID: "get-user", Pattern: "GET /users/{user}", Rule: authz.Admins, Summary: "Show a user"}, s.getUser)
	handle(s, route{ID: "update-user", Pattern: "PATCH /users/{user}", Rule: authz.Admins, Summary: "Disable or promote a user, or reset their password"}, s.updateUser)
	handle(s, route{ID: "delete-user", Pattern: "DELETE /users/{user}", Rule: authz.Admins, Summary: "Delete a user"}, s.deleteUser)
}

// UserPath names a user.
type UserPath struct {
	User string `path:"user"`
}

// UserSearch narrows a list of users.
type UserSearch struct {
	Search string `query:"search" maxLength:"128" doc:"Part of the username"`
}

// NewUser is the body that creates a user.
type NewUser struct {
	Username          string `json:"username"`
	Password          string `json:"password"`
	Admin             bool   `json:"admin,omitempty"`
	PersonalWorkspace bool   `json:"personalWorkspace,omitempty" doc:"Also make a workspace that the user owns, with the default quota"`
	Cluster           string `json:"cluster,omitempty" doc:"Where to bind that workspace. May be left out if there is one cluster"`
}

// CreatedUser is a new user.
type CreatedUser struct {
	identity.User
	Workspace string `json:"workspace,omitempty" doc:"Their personal workspace"`
}

func (s *Server) listUsers(ctx context.Context, in *struct {
	UserSearch
	db.Page
}) (*answer[db.List[identity.User]], error) {
	return reply(s.Users.List(ctx, in.Search, in.Page))
}

func (s *Server) createUser(ctx context.Context, in *struct{ Body NewUser }) (*versioned[CreatedUser], error) {
	audit.Note(ctx, "name", in.Body.Username)
	audit.Note(ctx, "admin", strconv.FormatBool(in.Body.Admin))
	if in.Body.PersonalWorkspace {
		ctx = audit.Step(ctx)
	}
	user, err := s.Users.Create(ctx, in.Body.Username, in.Body.Password, in.Body.Admin)
	if err != nil || !in.Body.PersonalWorkspace {
		return replyVersioned(CreatedUser{User: user}, err)
	}
	workspace, err := s.Workspaces.CreatePersonal(ctx, user.Username, in.Body.Cluster)
	if err != nil {
		return nil, errors.Join(err, s.Users.Delete(context.WithoutCancel(ctx), user.Username, etag.Condition{}))
	}
	audit.Note(ctx, "workspace", workspace)
	return replyVersioned(CreatedUser{User: user, Workspace: workspace}, nil)
}

func (s *Server) getUser(ctx context.Context, in *UserPath) (*versioned[identity.User], error) {
	return replyVersioned(s.Users.Get(ctx, in.User))
}

func (s *Server) updateUser(ctx context.Context, in *struct {
	UserPath
	etag.Condition
	OwnerConsent
	Body identity.UserChange
}) (*versioned[identity.User], error) {
	if in.Body.Admin != nil {
		audit.Note(ctx, "admin", strconv.FormatBool(*in.Body.Admin))
	}
	if in.Body.Disabled != nil {
		audit.Note(ctx, "disabled", strconv.FormatBool(*in.Body.Disabled))
	}
	if in.Body.Password != nil {
		audit.Note(ctx, "password", "reset")
	}
	var user identity.User
	err := s.changeAccess(ctx, in.User, in.OwnerConsent, func(ctx context.Context) (err error) {
		user, err = s.Users.Update(ctx, in.User, in.Body, in.Condition)
		return err
	})
	return replyVersioned(user, err)
}

func (s *Server) deleteUser(ctx context.Context, in *struct {
	UserPath
	etag.Condition
	OwnerConsent
}) (*struct{}, error) {
	return nil, s.changeAccess(ctx, in.User, in.OwnerConsent, func(ctx context.Context) error { return s.Users.Delete(ctx, in.User, in.Condition) })
}
