package identity

import (
	"context"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

// Failed sign-ins allowed within attemptWindow. The tightest limit is per name and address,
// so that a stranger who guesses does not lock the real user out.
const (
	attemptWindow         = 5 * time.Minute
	maxPerUserFromAddress = 10
	maxPerUser            = 100
	maxPerAddress         = 100
)

// Attempt is a password offered from some network address.
type Attempt struct{ Username, Password, Address string }

// SignIn starts a session. Its answers are the same for an unknown user, a disabled one and a wrong password.
func (d *Directory) SignIn(ctx context.Context, attempt Attempt) (Session, error) {
	attempt.Username = strings.ToLower(strings.TrimSpace(attempt.Username))
	if err := d.verify(ctx, attempt); err != nil {
		return Session{}, err
	}
	return d.StartSession(ctx, attempt.Username)
}

func (d *Directory) verify(ctx context.Context, attempt Attempt) error {
	if err := d.countAttempt(ctx, attempt); err != nil {
		return err
	}
	var stored string
	if usernames.MatchString(attempt.Username) {
		err := d.db.Row(ctx, `SELECT password_hash FROM users WHERE name = $1 AND NOT disabled`, attempt.Username).Scan(&stored)
		if err != nil && !db.IsMissing(err) {
			return err
		}
	}
	if !passwordMatches(stored, attempt.Password) {
		return fault.Unauthenticated.Errorf("wrong username or password")
	}
	_, err := d.db.Exec(ctx, `DELETE FROM sign_in_attempts WHERE username = $1 AND address = $2`, digest(attempt.Username), attempt.Address)
	return err
}

// countAttempt records the attempt before it is judged, so that parallel guesses count too, on every replica.
func (d *Directory) countAttempt(ctx context.Context, attempt Attempt) error {
	username := digest(attempt.Username)
	return d.db.Locked(ctx, "sign-in", func(ctx context.Context) error {
		if _, err := d.db.Exec(ctx, `DELETE FROM sign_in_attempts WHERE made_at < $1`, db.Now().Add(-attemptWindow)); err != nil {
			return err
		}
		var both, user, address int
		if err := d.db.Row(ctx, `SELECT count(*) FILTER (WHERE username = $1 AND address = $2),
			count(*) FILTER (WHERE username = $1), count(*) FILTER (WHERE address = $2) FROM sign_in_attempts`,
			username, attempt.Address).Scan(&both, &user, &address); err != nil {
			return err
		}
		if both >= maxPerUserFromAddress || user >= maxPerUser || address >= maxPerAddress {
			return fault.TooMany.Errorf("too many failed sign-ins: try again in %.0f minutes", attemptWindow.Minutes())
		}
		_, err := d.db.Exec(ctx, `INSERT INTO sign_in_attempts (id, username, address, made_at) VALUES ($1, $2, $3, $4)`,
			db.NewID(), username, attempt.Address, db.Now())
		return err
	})
}
