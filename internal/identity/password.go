package identity

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
)

// ChangePassword sets a user's own password, and ends their sessions but the one with token keep.
func (d *Directory) ChangePassword(ctx context.Context, attempt Attempt, password, keep string) error {
	if err := checkPassword(password); err != nil {
		return err
	}
	err := d.withPassword(ctx, attempt, func(ctx context.Context) error {
		if err := d.setPassword(ctx, attempt.Username, password); err != nil {
			return err
		}
		_, err := d.endTokens(ctx, PasswordChanged, `username = $1 AND name IS NULL AND hash <> $2`, attempt.Username, digest(keep))
		return err
	})
	if fault.KindOf(err) == fault.Unauthenticated {
		return fault.Invalid.Fieldf("currentPassword", "the current password is wrong")
	}
	return err
}

// resetPassword also revokes API tokens, since whoever stole the old password could have made one.
func (d *Directory) resetPassword(ctx context.Context, username, password string) error {
	if err := d.setPassword(ctx, username, password); err != nil {
		return err
	}
	return d.EndAccess(ctx, username, PasswordReset)
}

func (d *Directory) setPassword(ctx context.Context, username, password string) error {
	if err := checkPassword(password); err != nil {
		return err
	}
	audit.Diff{{Field: "password", Kind: audit.Replaced}}.Note(ctx)
	_, err := d.db.Exec(ctx, `UPDATE users SET password_hash = $2, etag = $3 WHERE name = $1`, username, hashPassword(password), etag.New())
	return err
}

func checkPassword(password string) error {
	if n := utf8.RuneCountInString(password); n < 8 || n > 1024 {
		return fault.Invalid.Fieldf("password", "a password has 8 to 1,024 characters")
	}
	return nil
}

// cost is what argon2id spends on one hash. It is stored with the hash, in the PHC string format.
type cost struct {
	kibibytes, passes uint32
	lanes             uint8
}

const costFormat = "m=%d,t=%d,p=%d"

// currentCost is OWASP's recommendation.
var currentCost = cost{kibibytes: 19 * 1024, passes: 2, lanes: 1}

// hashing bounds the memory that a burst of sign-ins can take.
var hashing = make(chan struct{}, 4)

func (c cost) hash(password string, salt []byte) string {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	key := argon2.IDKey([]byte(password), salt, c.passes, c.kibibytes, c.lanes, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=%d$"+costFormat+"$%s$%s", argon2.Version, c.kibibytes, c.passes, c.lanes, encode(salt), encode(key))
}

func hashPassword(password string) string { return currentCost.hash(password, []byte(rand.Text())) }

// passwordMatches takes as long without a stored hash as with one, so its time does not tell which users exist.
func passwordMatches(stored, password string) bool {
	c, salt, ok := parseHash(stored)
	if !ok {
		hashPassword(password)
		return false
	}
	return subtle.ConstantTimeCompare([]byte(c.hash(password, salt)), []byte(stored)) == 1
}

func parseHash(stored string) (c cost, salt []byte, ok bool) {
	parts := strings.Split(stored, "$")
	if len(parts) != 6 {
		return c, nil, false
	}
	_, costErr := fmt.Sscanf(parts[3], costFormat, &c.kibibytes, &c.passes, &c.lanes)
	salt, saltErr := base64.RawStdEncoding.DecodeString(parts[4])
	return c, salt, costErr == nil && saltErr == nil
}
