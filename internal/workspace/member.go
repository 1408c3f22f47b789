package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
)

// Member is a user with a role in a workspace.
type Member struct {
	Username  string     `json:"username"`
	Role      authz.Role `json:"role" enum:"viewer,deployer,owner"`
	FromGroup bool       `json:"fromGroup,omitempty" doc:"The role follows a group of the identity provider"`
	etag.Version
}

// usersLock orders changes to members and to their workspaces. It is also that of package identity, since a user takes their roles along.
const usersLock = "users"

// Role is an authz.Members.
func (w *Workspaces) Role(ctx context.Context, workspace, username string) (role authz.Role, err error) {
	err = w.db.Row(ctx, `SELECT coalesce(m.role, '') FROM workspaces w
		LEFT JOIN members m ON m.workspace = w.name AND m.username = $2 WHERE w.name = $1`, workspace, username).Scan(&role)
	if db.IsMissing(err) {
		return "", missing(workspace)
	}
	return role, err
}

// Member returns one member.
func (w *Workspaces) Member(ctx context.Context, workspace, username string) (Member, error) {
	member, err := scanMember(w.db.Row(ctx, selectMembers+` AND username = $2`, workspace, username))
	if db.IsMissing(err) {
		return Member{}, fault.NotFound.Errorf("workspace %s has no member %q", workspace, username)
	}
	return member, err
}

// Members lists a workspace's members by name.
func (w *Workspaces) Members(ctx context.Context, workspace string, page db.Page) (db.List[Member], error) {
	members, err := db.All(ctx, w.db, scanMember, selectMembers+` AND username > $2 ORDER BY username LIMIT $3`, workspace, page.After, page.Fetch())
	return db.Cut(page, members, func(m Member) string { return m.Username }), err
}

// PutMember gives a user a role, which no group changes afterwards.
func (w *Workspaces) PutMember(ctx context.Context, workspace, username string, role authz.Role, when etag.Condition) (Member, error) {
	if !role.Includes(authz.Viewer) {
		return Member{}, fault.Invalid.Fieldf("role", "a role is viewer, deployer or owner")
	}
	member := Member{Username: username, Role: role, Version: etag.Version{ETag: etag.New()}}
	err := w.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		stored, err := w.Member(ctx, workspace, username)
		if err != nil && !errors.Is(err, fault.NotFound) {
			return err
		}
		if err := when.Check("member "+username, stored.ETag); err != nil {
			return err
		}
		_, err = w.db.Exec(ctx, `INSERT INTO members (workspace, username, role, from_group, etag) VALUES ($1, $2, $3, FALSE, $4)
			ON CONFLICT (workspace, username) DO UPDATE SET role = excluded.role, from_group = FALSE, etag = excluded.etag`, workspace, username, role, member.ETag)
		return err
	})
	if db.IsForeignKey(err) {
		return Member{}, fault.NotFound.Errorf("there is no user %q", username)
	}
	return member, err
}

// RemoveMember takes a user's role away. RevokeKubeconfigs then ends their kubeconfigs.
func (w *Workspaces) RemoveMember(ctx context.Context, workspace, username string, when etag.Condition) error {
	return w.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		stored, err := w.Member(ctx, workspace, username)
		if err := cmp.Or(err, when.Check("member "+username, stored.ETag)); err != nil {
			return err
		}
		_, err = w.db.Exec(ctx, `DELETE FROM members WHERE workspace = $1 AND username = $2`, workspace, username)
		return err
	})
}

// SetGroupRoles makes roles, by workspace, all that a user holds through groups. A role that an owner gave stays
// as it is, and a workspace that does not exist is passed over. Only a role that changes gets a new version.
func (w *Workspaces) SetGroupRoles(ctx context.Context, username string, roles map[string]authz.Role) error {
	return w.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		held, err := db.All(ctx, w.db, db.Column[string], `SELECT workspace FROM members WHERE username = $1 AND from_group`, username)
		if err != nil {
			return err
		}
		for _, lost := range slices.DeleteFunc(held, func(workspace string) bool { return roles[workspace] != "" }) {
			if _, err := w.db.Exec(ctx, `DELETE FROM members WHERE workspace = $1 AND username = $2`, lost, username); err != nil {
				return err
			}
		}
		for workspace, role := range roles {
			if _, err := w.db.Exec(ctx, `INSERT INTO members (workspace, username, role, from_group, etag) SELECT name, $2, $3, TRUE, $4 FROM workspaces WHERE name = $1
				ON CONFLICT (workspace, username) DO UPDATE SET role = excluded.role, etag = excluded.etag
				WHERE members.from_group AND members.role <> excluded.role`, workspace, username, role, etag.New()); err != nil {
				return err
			}
		}
		return nil
	})
}

const selectMembers = `SELECT username, role, from_group, etag FROM members WHERE workspace = $1`

func scanMember(row db.Row) (m Member, err error) {
	err = row.Scan(&m.Username, &m.Role, &m.FromGroup, &m.ETag)
	return m, err
}
