package backup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
)

// isContinuedBy reports whether a database has the backup's moment in its past, and so knows what was revoked since.
func (b *Backup) isContinuedBy(ctx context.Context, present *db.DB) (continued bool, err error) {
	var event string
	if err := b.Row(ctx, `SELECT coalesce(max(id), '') FROM audit_events`).Scan(&event); err != nil {
		return false, err
	}
	if event != "" {
		return db.Column[bool](present.Row(ctx, `SELECT count(*) > 0 FROM audit_events WHERE id = $1`, event))
	}
	then, errThen := usersOf(ctx, b.DB)
	now, errNow := usersOf(ctx, present)
	return len(then) > 0 && slices.ContainsFunc(now, then[0].same), errors.Join(errThen, errNow)
}

type user struct {
	name, passwordHash string
	admin, disabled    bool
	createdAt          time.Time
	signedOnAt         *time.Time
}

// same is false of a user who was deleted and made again.
func (u user) same(other user) bool {
	return u.name == other.name && u.createdAt.Equal(other.createdAt)
}

func usersOf(ctx context.Context, d *db.DB) ([]user, error) {
	return db.All(ctx, d, func(row db.Row) (u user, err error) {
		err = row.Scan(&u.name, &u.passwordHash, &u.admin, &u.disabled, &u.createdAt, &u.signedOnAt)
		return u, err
	}, `SELECT name, password_hash, admin, disabled, created_at, signed_on_at FROM users`)
}

// revokeAsIn takes out of the backup all access that the present database has since taken away.
func (b *Backup) revokeAsIn(ctx context.Context, present *db.DB, tables []db.Table) error {
	return b.Tx(ctx, func(ctx context.Context) error {
		return errors.Join(b.followUsers(ctx, present), b.followMembers(ctx, present), b.followTokens(ctx, present), b.keepAnAdmin(ctx, present, tables))
	})
}

// followUsers gives users their present passwords. One who was deleted comes back disabled, and with none.
func (b *Backup) followUsers(ctx context.Context, present *db.DB) error {
	then, errThen := usersOf(ctx, b.DB)
	now, err := usersOf(ctx, present)
	for _, restored := range then {
		current := user{disabled: true}
		if i := slices.IndexFunc(now, restored.same); i >= 0 {
			current = now[i]
		}
		changes := current.passwordHash != restored.passwordHash || restored.admin && !current.admin || current.disabled && !restored.disabled
		_, errUser := b.Exec(ctx, `UPDATE users SET password_hash = $2, admin = admin AND $3, disabled = disabled OR $4, signed_on_at = $5,
			etag = CASE WHEN $6 THEN $7 ELSE etag END WHERE name = $1`,
			restored.name, current.passwordHash, current.admin, current.disabled, cmp.Or(current.signedOnAt, restored.signedOnAt), changes, etag.New())
		err = errors.Join(err, errUser)
	}
	return errors.Join(errThen, err)
}

// followMembers leaves each member the lower of their two roles. A workspace that was deleted comes back with all its members.
func (b *Backup) followMembers(ctx context.Context, present *db.DB) error {
	type member struct {
		workspace, name string
		role            authz.Role
	}
	then, err := db.All(ctx, b.DB, func(row db.Row) (m member, err error) {
		err = row.Scan(&m.workspace, &m.name, &m.role)
		return m, err
	}, `SELECT workspace, username, role FROM members`)
	for i := 0; i < len(then) && err == nil; i++ {
		m := then[i]
		var now authz.Role
		err = present.Row(ctx, `SELECT coalesce(m.role, '') FROM workspaces w LEFT JOIN members m ON m.workspace = w.name AND m.username = $2
			WHERE w.name = $1`, m.workspace, m.name).Scan(&now)
		switch {
		case db.IsMissing(err):
			err = nil
		case err != nil, now.Includes(m.role):
		case now == "":
			_, err = b.Exec(ctx, `DELETE FROM members WHERE workspace = $1 AND username = $2`, m.workspace, m.name)
		default:
			_, err = b.Exec(ctx, `UPDATE members SET role = $3, etag = $4 WHERE workspace = $1 AND username = $2`, m.workspace, m.name, now, etag.New())
		}
	}
	return err
}

func (b *Backup) followTokens(ctx context.Context, present *db.DB) error {
	then, err := db.All(ctx, b.DB, db.Column[string], `SELECT hash FROM tokens`)
	for i := 0; i < len(then) && err == nil; i++ {
		var stands bool
		if err = present.Row(ctx, `SELECT count(*) > 0 FROM tokens WHERE hash = $1`, then[i]).Scan(&stands); err == nil && !stands {
			_, err = b.Exec(ctx, `DELETE FROM tokens WHERE hash = $1`, then[i])
		}
	}
	return err
}

// keepAnAdmin brings the present admins along if none of the backup's is one any more.
func (b *Backup) keepAnAdmin(ctx context.Context, present *db.DB, tables []db.Table) error {
	const admins = `SELECT name FROM users WHERE admin AND NOT disabled`
	if left, err := db.All(ctx, b.DB, db.Column[string], admins); err != nil || len(left) > 0 {
		return err
	}
	names, err := db.All(ctx, present, db.Column[string], admins)
	for _, name := range names {
		_, errName := b.Exec(ctx, `DELETE FROM users WHERE name = $1`, name)
		err = errors.Join(err, errName)
	}
	for _, table := range tables {
		if column := map[string]string{"users": "name", "provider_accounts": "username"}[table.Name]; column != "" && err == nil {
			_, err = copyTable(ctx, b.DB, present, table, column+" IN ("+admins+")")
		}
	}
	return err
}
