// Package authz decides who may do what. Whatever no rule allows is denied.
package authz

import (
	"context"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/fault"
)

// Role is a member's standing in a workspace. The empty role is that of a stranger.
type Role string

const (
	Viewer   Role = "viewer"
	Deployer Role = "deployer"
	Owner    Role = "owner"
)

var roles = []Role{Viewer, Deployer, Owner}

// Includes reports whether r may do all that other may. A role that does not exist includes, and is in, none.
func (r Role) Includes(other Role) bool {
	needed := slices.Index(roles, other)
	return needed >= 0 && slices.Index(roles, r) >= needed
}

// Rule is what a route asks of its caller.
type Rule string

const (
	// Anyone needs no sign-in.
	Anyone Rule = "anyone"
	// SignedIn takes any valid token. The route must itself show only what Caller may see.
	SignedIn Rule = "signed-in"
	// Account is SignedIn without the tokens that are limited to one workspace.
	Account   Rule = "account"
	Viewers   Rule = Rule(Viewer)
	Deployers Rule = Rule(Deployer)
	Owners    Rule = Rule(Owner)
	Admins    Rule = "admin"
)

// Caller is who makes a request. The zero Caller has not signed in.
type Caller struct {
	Name string
	// Admin is the user's flag. A token that is limited to a workspace does not carry its rights: see IsAdmin.
	Admin bool
	// Only is the one workspace that the caller's token is limited to, if any.
	Only string
	// Credential is the hash of the caller's session or API token, and Until is when that expires.
	Credential string
	Until      time.Time
	// Role is the caller's role in the request's workspace, once Authorize has found it.
	Role Role
}

// IsAdmin reports whether the caller acts as an admin.
func (c Caller) IsAdmin() bool { return c.Admin && c.Only == "" }

// Members looks up a user's role: empty for a stranger, and fault.NotFound if there is no such workspace.
type Members func(ctx context.Context, workspace, user string) (Role, error)

// Authorize applies rule to a request in workspace, which is empty outside of one, and returns the caller with their role.
// To a stranger, a workspace does not exist.
func Authorize(ctx context.Context, members Members, caller Caller, rule Rule, workspace string) (Caller, error) {
	if rule == Anyone {
		return caller, nil
	}
	if caller.Name == "" {
		return caller, fault.Unauthenticated.Errorf("sign in first")
	}
	if workspace != "" {
		role, err := roleIn(ctx, members, caller, workspace)
		if err != nil {
			return caller, err
		}
		caller.Role = role
	}
	return caller, caller.meets(rule)
}

func roleIn(ctx context.Context, members Members, caller Caller, workspace string) (Role, error) {
	role, err := members(ctx, workspace, caller.Name)
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return "", err
	}
	if caller.Admin {
		role = Owner
	}
	if err != nil || role == "" || (caller.Only != "" && caller.Only != workspace) {
		return "", fault.NotFound.Errorf("there is no workspace %q", workspace)
	}
	return role, nil
}

func (c Caller) meets(rule Rule) error {
	switch {
	case rule == SignedIn, rule == Account && c.Only == "", rule == Admins && c.IsAdmin(), c.Role.Includes(Role(rule)):
		return nil
	case c.Only != "" && (rule == Account || rule == Admins):
		return fault.Forbidden.Errorf("this token is limited to workspace %s", c.Only)
	default:
		return fault.Forbidden.Errorf("this needs the %s role", rule)
	}
}

type callerKey struct{}

// WithCaller returns a context that carries the authorised caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf is the caller in ctx, or the zero Caller.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
