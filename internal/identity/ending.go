package identity

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-sh/berth/internal/db"
)

// Ending is why a session no longer works.
type Ending string

const (
	Expired         Ending = "expired"
	SignedOut       Ending = "signed-out"
	PasswordChanged Ending = "password-changed"
	PasswordReset   Ending = "password-reset"
	Disabled        Ending = "disabled"
	Deleted         Ending = "deleted"
	// Absent and LeftGroups end the sessions of the identity provider's users.
	Absent     Ending = "absent"
	LeftGroups Ending = "left-groups"
	// Unexplained is that of a session which the database knows nothing of, as after a restore.
	Unexplained Ending = "unknown"
)

// EndingMemory is how long after a session's expiry Berth can still tell why it ended.
const EndingMemory = 30 * 24 * time.Hour

// EndingOf tells whoever holds a session why it has ended. It is empty for one that works.
func (d *Directory) EndingOf(ctx context.Context, token string) (Ending, error) {
	if _, err := d.Authenticate(ctx, token); !errors.Is(err, errBadToken) {
		return "", err
	}
	ending, err := db.Column[Ending](d.db.Row(ctx, `SELECT reason FROM ended_sessions WHERE hash = $1
		UNION ALL SELECT CAST($2 AS TEXT) FROM tokens WHERE hash = $1 AND expires_at <= $3`, digest(token), Expired, db.Now()))
	if db.IsMissing(err) {
		return Unexplained, nil
	}
	return ending, err
}

// endTokens deletes the sessions and API tokens that meet a condition, keeps why each session ended, and returns their number.
// A session that had expired already keeps that as its reason.
func (d *Directory) endTokens(ctx context.Context, why Ending, condition string, args ...any) (ended int64, err error) {
	err = d.db.Tx(ctx, func(ctx context.Context) error {
		keep := fmt.Sprintf(`INSERT INTO ended_sessions (hash, reason, expires_at)
			SELECT hash, CASE WHEN expires_at <= $%d THEN '%s' ELSE $%d END, expires_at FROM tokens
			WHERE name IS NULL AND %s ON CONFLICT (hash) DO NOTHING`, len(args)+1, Expired, len(args)+2, condition)
		if _, err := d.db.Exec(ctx, keep, append(args, db.Now(), why)...); err != nil {
			return err
		}
		ended, err = d.db.Exec(ctx, `DELETE FROM tokens WHERE `+condition, args...)
		return err
	})
	return ended, err
}

func (d *Directory) pruneSessions(ctx context.Context) error {
	if _, err := d.endTokens(ctx, Expired, `name IS NULL AND expires_at < $1`, db.Now()); err != nil {
		return err
	}
	_, err := d.db.Exec(ctx, `DELETE FROM ended_sessions WHERE expires_at < $1`, db.Now().Add(-EndingMemory))
	return err
}
