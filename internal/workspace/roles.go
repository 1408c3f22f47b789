package workspace

import (
	"context"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
)

// RolesOf returns the caller's roles as a member, by workspace. It reads one index, so that every open console can ask often.
func (w *Workspaces) RolesOf(ctx context.Context, caller authz.Caller) (map[string]string, error) {
	return w.roles(ctx, `SELECT workspace, role FROM members WHERE username = $1 AND $2 IN ('', workspace)`, caller.Name, caller.Only)
}

func (w *Workspaces) roles(ctx context.Context, query string, args ...any) (map[string]string, error) {
	roles := map[string]string{}
	_, err := db.All(ctx, w.db, func(row db.Row) (name string, err error) {
		var role string
		err = row.Scan(&name, &role)
		roles[name] = role
		return name, err
	}, query, args...)
	return roles, err
}

// auditingRoles runs a change to a user, and notes each role that it gave or took. The caller holds usersLock.
func (w *Workspaces) auditingRoles(ctx context.Context, username string, change func(context.Context) error) error {
	before, err := w.RolesOf(ctx, authz.Caller{Name: username})
	if err != nil {
		return err
	}
	if err := change(ctx); err != nil {
		return err
	}
	after, err := w.RolesOf(ctx, authz.Caller{Name: username})
	var diff audit.Diff
	diff.Map(audit.RoleField, before, after)
	diff.Note(ctx)
	return err
}

// noteLostMembers is for a workspace that the transaction is about to delete.
func (w *Workspaces) noteLostMembers(ctx context.Context, workspace string) error {
	members, err := w.roles(ctx, `SELECT username, role FROM members WHERE workspace = $1`, workspace)
	var diff audit.Diff
	diff.Map(audit.MemberField, members, nil)
	diff.Note(ctx)
	return err
}
