package identity

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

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
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	Secret    string    `json:"token,omitempty" doc:"Shown once, when the token is created"`
}

// Authenticate finds whose session or API token this is. It always asks the database,
// so a sign-out or a disabled user takes effect on the next request to any replica.
func (d *Directory) Authenticate(ctx context.Context, token string) (authz.Caller, error) {
	var caller authz.Caller
	var session bool
	err := d.db.Row(ctx, `SELECT u.name, u.admin, t.workspace, t.expires_at, t.name IS NULL FROM tokens t JOIN users u ON u.name = t.username
		WHERE t.hash = $1 AND t.expires_at > $2 AND NOT u.disabled`, digest(token), db.Now()).Scan(&caller.Name, &caller.Admin, &caller.Only, &caller.Until, &session)
	if db.IsMissing(err) {
		return authz.Caller{}, fault.Unauthenticated.Errorf("the token has expired or is not valid: sign in again")
	}
	if session {
		caller.Until = time.Time{}
	}
	return caller, err
}

// StartSession signs in a user whose identity the caller has verified.
func (d *Directory) StartSession(ctx context.Context, username string) (Session, error) {
	if _, err := d.db.Exec(ctx, `DELETE FROM tokens WHERE name IS NULL AND expires_at < $1`, db.Now()); err != nil {
		return Session{}, err
	}
	token, err := d.issue(ctx, username, TokenRequest{ExpiresAt: db.Now().Add(sessionLifetime)})
	return Session{Token: token.Secret, Username: username, ExpiresAt: token.ExpiresAt}, err
}

// SignOut ends a session. An API token stays valid.
func (d *Directory) SignOut(ctx context.Context, token string) error {
	_, err := d.db.Exec(ctx, `DELETE FROM tokens WHERE hash = $1 AND name IS NULL`, digest(token))
	return err
}

// CreateToken makes an API token that acts as the caller. One made with another token does not outlive it.
func (d *Directory) CreateToken(ctx context.Context, caller authz.Caller, request TokenRequest) (Token, error) {
	if request.ExpiresAt.IsZero() {
		request.ExpiresAt = db.Now().Add(defaultTokenLifetime)
	}
	if left := time.Until(request.ExpiresAt); left <= 0 || left > maxTokenLifetime {
		return Token{}, fault.Invalid.Fieldf("expiresAt", "a token must expire in the future, and within a year")
	}
	if !caller.Until.IsZero() && caller.Until.Before(request.ExpiresAt) {
		request.ExpiresAt = caller.Until
	}
	token, err := d.issue(ctx, caller.Name, request)
	if db.IsDuplicate(err) {
		return Token{}, fault.Conflict.Fieldf("name", "you already have a token named %s", request.Name)
	}
	return token, err
}

func (d *Directory) issue(ctx context.Context, username string, request TokenRequest) (Token, error) {
	token := Token{Name: request.Name, Workspace: request.Workspace, CreatedAt: db.Now(), ExpiresAt: request.ExpiresAt, Secret: "berth_" + rand.Text()}
	_, err := d.db.Exec(ctx, `INSERT INTO tokens (hash, username, name, workspace, created_at, expires_at) VALUES ($1, $2, nullif($3, ''), $4, $5, $6)`,
		digest(token.Secret), username, token.Name, token.Workspace, token.CreatedAt, token.ExpiresAt)
	return token, err
}

// Tokens lists a user's API tokens by name.
func (d *Directory) Tokens(ctx context.Context, username string, page db.Page) (db.List[Token], error) {
	scan := func(row db.Row) (t Token, err error) {
		err = row.Scan(&t.Name, &t.Workspace, &t.CreatedAt, &t.ExpiresAt)
		return t, err
	}
	tokens, err := db.All(ctx, d.db, scan, `SELECT name, workspace, created_at, expires_at FROM tokens
		WHERE username = $1 AND name > $2 ORDER BY name LIMIT $3`, username, page.After, page.Fetch())
	return db.Cut(page, tokens, func(t Token) string { return t.Name }), err
}

// DeleteToken revokes one of a user's API tokens.
func (d *Directory) DeleteToken(ctx context.Context, username, name string) error {
	deleted, err := d.db.Exec(ctx, `DELETE FROM tokens WHERE username = $1 AND name = $2`, username, name)
	if err == nil && deleted == 0 {
		return fault.NotFound.Errorf("you have no token %q", name)
	}
	return err
}

// digest is enough for tokens, which are random: there is nothing to guess.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
