package line

import (
	"context"
	"errors"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/identity"
	"github.com/berth-sh/berth/internal/operation"
)

// Requesters knows whether those who have joined a line could still ask for what they wait for.
type Requesters struct {
	users   *identity.Directory
	members authz.Members
}

// Token is the API token on which the caller's wait depends, if any.
func (r Requesters) Token(ctx context.Context) (string, error) {
	return r.users.APITokenOf(ctx, authz.CallerOf(ctx))
}

// Caller is an entry's requester with their present rights. If those no longer suffice, the error is an *operation.Departure.
func (r Requesters) Caller(ctx context.Context, e *Entry) (authz.Caller, error) {
	caller, err := r.users.Standing(ctx, e.Requester)
	if errors.Is(err, fault.Forbidden) {
		return caller, operation.Refusef("it was not started, because %s", err)
	} else if err != nil {
		return caller, err
	}
	caller, err = authz.Authorize(ctx, r.members, caller, authz.Deployers, e.Workspace)
	if errors.Is(err, fault.Forbidden) || errors.Is(err, fault.NotFound) {
		return caller, operation.Refusef("it was not started, because %s may no longer deploy in workspace %s", caller.Name, e.Workspace)
	}
	return caller, err
}
