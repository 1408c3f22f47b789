package workspace

import (
	"context"
	"strings"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
)

// Candidate is a user who could be made a member.
type Candidate struct {
	Username string `json:"username"`
}

// Candidates searches the enabled users who are not members. Only an admin finds them all: anyone else finds the names
// that they can see already in their other workspaces. Not even a name given in full is confirmed, since a search leaves no audit event.
func (w *Workspaces) Candidates(ctx context.Context, caller authz.Caller, workspace, search string, page db.Page) (db.List[Candidate], error) {
	scan := func(row db.Row) (c Candidate, err error) {
		err = row.Scan(&c.Username)
		return c, err
	}
	found, err := db.All(ctx, w.db, scan, `SELECT name FROM users WHERE NOT disabled AND name > $1 AND ($2 = '' OR replace(name, $2, '') <> name)
		AND name NOT IN (SELECT username FROM members WHERE workspace = $3)
		AND ($4 OR $5 = '' AND name IN (SELECT theirs.username FROM members mine JOIN members theirs USING (workspace) WHERE mine.username = $6))
		ORDER BY name LIMIT $7`,
		page.After, strings.ToLower(strings.TrimSpace(search)), workspace, caller.IsAdmin(), caller.Only, caller.Name, page.Fetch())
	return db.Cut(page, found, func(c Candidate) string { return c.Username }), err
}
