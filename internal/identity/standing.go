package identity

import (
	"context"
	"time"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

// Requester is who has asked for something that Berth does later.
type Requester struct {
	Name string
	// Token is the hash of the API token that asked. It is empty for a session, since signing out takes no right away.
	Token string
	// At tells the user from a later one of the same name.
	At time.Time
}

// APITokenOf is the Token of a Requester who is the caller.
func (d *Directory) APITokenOf(ctx context.Context, caller authz.Caller) (string, error) {
	token, err := db.Column[string](d.db.Row(ctx, `SELECT CASE WHEN name IS NULL THEN '' ELSE hash END FROM tokens WHERE hash = $1`, caller.Credential))
	if db.IsMissing(err) {
		return "", errBadToken
	}
	return token, err
}

// Standing is the requester as they are now. It gives fault.Forbidden if they could not ask again.
func (d *Directory) Standing(ctx context.Context, r Requester) (authz.Caller, error) {
	caller := authz.Caller{Name: r.Name, Credential: r.Token}
	var disabled, away bool
	err := d.db.Row(ctx, `SELECT u.admin, u.disabled, `+absent+` FROM users u WHERE u.name = $2 AND u.created_at <= $3`,
		d.absenceCutoff(), r.Name, r.At).Scan(&caller.Admin, &disabled, &away)
	switch {
	case db.IsMissing(err):
		return caller, fault.Forbidden.Errorf("user %s has been deleted", r.Name)
	case err != nil:
		return caller, err
	case disabled:
		return caller, fault.Forbidden.Errorf("user %s has been disabled", r.Name)
	case away:
		return caller, fault.Forbidden.Errorf("user %s has not signed on for too long, or has left the groups that may", r.Name)
	case r.Token == "":
		return caller, nil
	}
	err = d.db.Row(ctx, `SELECT workspace, expires_at FROM tokens WHERE hash = $1 AND expires_at > $2`, r.Token, db.Now()).Scan(&caller.Only, &caller.Until)
	if db.IsMissing(err) {
		return caller, fault.Forbidden.Errorf("the API token with which %s asked has been revoked or has expired", r.Name)
	}
	return caller, err
}
