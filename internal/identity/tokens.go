package identity

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

const (
	sessionLifetime      = 7 * 24 * time.Hour
	defaultTokenLifetime = 90 * 24 * time.Hour
	maxTokenLifetime     = 366 * 24 * time.Hour
)

// Session is the result of a sign-in.
type Session struct {
	Token     string    `json:"token" doc:"For Authorization: Bearer"`
	Username  string    `json:"username"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// TokenRequest asks for an API token.
type TokenRequest struct {
	Name      string    `json:"name" pattern:"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$" patternDescription:"up to 63 letters, digits, dots, dashes and underscores"`
	Workspace string    `json:"workspace,omitempty" doc:"Limits the token to this workspace"`
	ExpiresAt time.Time `json:"expiresAt,omitzero" required:"false" doc:"In 90 days unless given, and within a year"`
}

// Token is an API token. Only its hash is stored.
type Token struct {
	Name      string    `json:"name"`
	Workspace string    `json:"workspace,omitempty"`
	MadeBy    string    `json:"madeBy,omitempty" doc:"The API token that made this one. Revoking that revokes this"`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	SignOnBy  time.Time `json:"signOnBy,omitzero" required:"false" doc:"For a user of the identity provider: the token ends then, unless they have signed on again"`
	Secret    string    `json:"token,omitempty" doc:"Shown once, when the token is created"`
}

var errBadToken = fault.Unauthenticated.Errorf("the token has expired or is not valid: sign in again")

// Authenticate finds whose session or API token this is. It always asks the database,
// so a sign-out or a disabled user takes effect on the next request to any replica.
func (d *Directory) Authenticate(ctx context.Context, token string) (authz.Caller, error) {
	caller := authz.Caller{Credential: digest(token)}
	err := d.db.Row(ctx, `SELECT u.name, u.admin, t.workspace, t.expires_at FROM tokens t JOIN users u ON u.name = t.username
		WHERE NOT `+absent+` AND t.hash = $2 AND t.expires_at > $3 AND NOT u.disabled`,
		d.absenceCutoff(), caller.Credential, db.Now()).Scan(&caller.Name, &caller.Admin, &caller.Only, &caller.Until)
	if db.IsMissing(err) {
		return authz.Caller{}, errBadToken
	}
	return caller, err
}

// StartSession signs in a user whose identity the caller has verified.
func (d *Directory) StartSession(ctx context.Context, username string) (Session, error) {
	token := newToken(TokenRequest{ExpiresAt: db.Now().Add(sessionLifetime)})
	err := d.db.Locked(ctx, usersLock, func(ctx context.Context) error {
		if user, err := d.Get(ctx, username); err != nil || user.Disabled {
			audit.Note(ctx, "username", username)
			return cmp.Or(err, fault.Unauthenticated.Errorf("user %s is disabled", username))
		}
		audit.Identify(ctx, username)
		if err := d.pruneSessions(ctx); err != nil {
			return err
		}
		return d.store(ctx, username, token, "")
	})
	return Session{Token: token.Secret, Username: username, ExpiresAt: token.ExpiresAt}, err
}

// CreateToken makes an API token that acts as the caller. One made with another API token does not outlive it.
func (d *Directory) CreateToken(ctx context.Context, caller authz.Caller, request TokenRequest) (Token, error) {
	if request.ExpiresAt.IsZero() {
		request.ExpiresAt = db.Now().Add(defaultTokenLifetime)
	}
	if left := time.Until(request.ExpiresAt); left <= 0 || left > maxTokenLifetime {
		return Token{}, fault.Invalid.Fieldf("expiresAt", "a token must expire in the future, and within a year")
	}
	token := newToken(request)
	err := d.db.Locked(ctx, usersLock, func(ctx context.Context) (err error) {
		// The caller's credential may have been revoked since the request began.
		if err := d.db.Row(ctx, `SELECT coalesce(name, '') FROM tokens WHERE hash = $1`, caller.Credential).Scan(&token.MadeBy); err != nil {
			return err
		}
		if token.SignOnBy, err = d.signOnBy(ctx, caller.Name); err != nil {
			return err
		}
		if token.MadeBy == "" {
			return d.store(ctx, caller.Name, token, "")
		}
		if caller.Until.Before(token.ExpiresAt) {
			token.ExpiresAt = caller.Until
		}
		return d.store(ctx, caller.Name, token, caller.Credential)
	})
	switch {
	case db.IsMissing(err):
		return Token{}, errBadToken
	case db.IsDuplicate(err):
		return Token{}, fault.Conflict.Fieldf("name", "you already have a token named %s", request.Name)
	}
	return token, err
}

func newToken(request TokenRequest) Token {
	return Token{Name: request.Name, Workspace: request.Workspace, CreatedAt: db.Now(), ExpiresAt: request.ExpiresAt, Secret: "berth_" + rand.Text()}
}

func (d *Directory) store(ctx context.Context, username string, token Token, parent string) error {
	_, err := d.db.Exec(ctx, `INSERT INTO tokens (hash, username, name, workspace, parent, created_at, expires_at) VALUES ($1, $2, nullif($3, ''), $4, $5, $6, $7)`,
		digest(token.Secret), username, token.Name, token.Workspace, parent, token.CreatedAt, token.ExpiresAt)
	return err
}

// Tokens lists a user's API tokens by name.
func (d *Directory) Tokens(ctx context.Context, username string, page db.Page) (db.List[Token], error) {
	signOnBy, err := d.signOnBy(ctx, username)
	if err != nil {
		return db.List[Token]{}, err
	}
	scan := func(row db.Row) (Token, error) {
		t := Token{SignOnBy: signOnBy}
		err := row.Scan(&t.Name, &t.Workspace, &t.MadeBy, &t.CreatedAt, &t.ExpiresAt)
		return t, err
	}
	tokens, err := db.All(ctx, d.db, scan, `SELECT t.name, t.workspace, coalesce(maker.name, ''), t.created_at, t.expires_at
		FROM tokens t LEFT JOIN tokens maker ON maker.hash = t.parent
		WHERE t.username = $1 AND t.name > $2 ORDER BY t.name LIMIT $3`, username, page.After, page.Fetch())
	return db.Cut(page, tokens, func(t Token) string { return t.Name }), err
}

// digest is enough for tokens, which are random: there is nothing to guess.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
