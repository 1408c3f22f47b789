package identity

import (
	"context"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
)

// DefaultMaxAbsence is twice a session's life, so that someone who uses the console every week never passes it.
const DefaultMaxAbsence = 2 * sessionLifetime

// CreateExternal adds a user whom an identity provider vouches for. They have no password.
func (d *Directory) CreateExternal(ctx context.Context, username string) (User, error) {
	return d.insert(ctx, username, "", false)
}

// SignedOn records that the provider still knows a user. It revives nothing that their absence has ended.
func (d *Directory) SignedOn(ctx context.Context, username string) error {
	if err := d.EndAbsentees(ctx); err != nil {
		return err
	}
	_, err := d.db.Exec(ctx, `UPDATE users SET signed_on_at = $2 WHERE name = $1`, username, db.Now())
	return err
}

// absent is true of a user u who depends on the provider, and has not signed on since $1.
const absent = `coalesce(u.password_hash = '' AND u.signed_on_at < $1, FALSE)`

func (d *Directory) absenceCutoff() time.Time { return db.Now().Add(-d.MaxAbsence) }

// EndAbsentees deletes the sessions and API tokens of those who have not signed on for too long. A provider
// does not tell when someone leaves, so this is how their access ends. Authenticate refuses them already.
func (d *Directory) EndAbsentees(ctx context.Context) error {
	cutoff := d.absenceCutoff()
	names, err := db.All(ctx, d.db, db.Column[string],
		`SELECT name FROM users u WHERE `+absent+` AND name IN (SELECT username FROM tokens) ORDER BY name`, cutoff)
	if err != nil || len(names) == 0 {
		return err
	}
	return d.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		for _, name := range names {
			// Another replica may have come first, or the user may have signed on meanwhile.
			ended, err := d.endTokens(ctx, Absent, `username IN (SELECT name FROM users u WHERE `+absent+` AND name = $2)`, cutoff, name)
			if err == nil && ended > 0 {
				err = audit.New(d.db).Record(ctx, audit.Event{Action: "end-absent-access", Target: "/users/" + name, Outcome: audit.Succeeded})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// signOnBy is when a user's tokens end unless they sign on again. It is zero for one who has a password.
func (d *Directory) signOnBy(ctx context.Context, username string) (time.Time, error) {
	last, err := db.Column[time.Time](d.db.Row(ctx, `SELECT signed_on_at FROM users WHERE name = $1 AND password_hash = '' AND signed_on_at IS NOT NULL`, username))
	if db.IsMissing(err) {
		return time.Time{}, nil
	}
	return last.Add(d.MaxAbsence), err
}
