package workspace

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/db"
)

// LeftWithoutOwner runs a change to a user in a transaction, and returns the workspaces that it has left with no owner
// who can sign in. Such changes take turns, so that two owners cannot each count on the other.
func (w *Workspaces) LeftWithoutOwner(ctx context.Context, username string, change func(context.Context) error) (names []string, err error) {
	err = w.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		const owned = `SELECT m.workspace FROM members m JOIN users u ON u.name = m.username WHERE m.role = 'owner' AND NOT u.disabled AND `
		alone, err := db.All(ctx, w.db, db.Column[string], owned+`m.username = $1 AND m.workspace NOT IN (`+owned+`m.username <> $1) ORDER BY 1`, username)
		if err != nil {
			return err
		}
		if err := w.auditingRoles(ctx, username, change); err != nil {
			return err
		}
		kept, err := db.All(ctx, w.db, db.Column[string], owned+`m.username = $1`, username)
		names = slices.DeleteFunc(alone, func(name string) bool { return slices.Contains(kept, name) })
		return err
	})
	return names, err
}
