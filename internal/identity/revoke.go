package identity

import (
	"context"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

// SignOut ends a session. An API token stays valid.
func (d *Directory) SignOut(ctx context.Context, token string) error {
	_, err := d.endTokens(ctx, SignedOut, `hash = $1 AND name IS NULL`, digest(token))
	return err
}

// DeleteToken revokes one of a user's API tokens, the tokens that it made, those that they made, and so on.
func (d *Directory) DeleteToken(ctx context.Context, username, name string) error {
	return d.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		const family = `WITH RECURSIVE family (hash) AS (
			SELECT hash FROM tokens WHERE username = $1 AND name = $2
			UNION SELECT t.hash FROM tokens t JOIN family ON t.parent = family.hash) `
		made, err := db.All(ctx, d.db, db.Column[string],
			family+`SELECT name FROM tokens WHERE hash IN (SELECT hash FROM family) AND name <> $2 ORDER BY name`, username, name)
		if err != nil {
			return err
		}
		if len(made) > 0 {
			audit.Note(ctx, "alsoRevoked", strings.Join(made, ", "))
		}
		deleted, err := d.db.Exec(ctx, family+`DELETE FROM tokens WHERE hash IN (SELECT hash FROM family)`, username, name)
		if err == nil && deleted == 0 {
			return fault.NotFound.Errorf("you have no token %q", name)
		}
		return err
	})
}

// EndAccess ends all of a user's sessions and API tokens.
func (d *Directory) EndAccess(ctx context.Context, username string, why Ending) error {
	return d.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		_, err := d.endTokens(ctx, why, `username = $1`, username)
		if err == nil && why == LeftGroups {
			// The provider no longer vouches for them, so what they have asked for with a session must not start either.
			_, err = d.db.Exec(ctx, `UPDATE users SET signed_on_at = $2 WHERE name = $1`, username, time.Unix(0, 0))
		}
		return err
	})
}
