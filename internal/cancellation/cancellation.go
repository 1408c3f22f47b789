// Package cancellation decides between a request and its cancellation, so that the caller learns which came first.
// Hanging up cannot do that: a proxy may not pass it on, and the change may be stored just before it.
package cancellation

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

const keyLifetime = 24 * time.Hour

// Keys are the names that users give their requests. Each user has their own.
type Keys struct{ db *db.DB }

// New returns the keys that d holds.
func New(d *db.DB) *Keys { return &Keys{db: d} }

// Claim ends the time in which the caller's request can be cancelled, or fails if it has been.
func (k *Keys) Claim(ctx context.Context, key string) error {
	cancelled, err := k.decide(ctx, key, false)
	if err == nil && cancelled {
		return fault.Conflict.Errorf("the request was cancelled, and changed nothing")
	}
	return err
}

// Cancel makes sure that the caller's request changes nothing, even if it has yet to arrive, or fails if it is too late.
func (k *Keys) Cancel(ctx context.Context, key string) error {
	cancelled, err := k.decide(ctx, key, true)
	if err == nil && !cancelled {
		return fault.Conflict.Errorf("it is too late to cancel: Berth has begun to make the change")
	}
	return err
}

// decide stores the wish unless the key has one, and returns the one that holds.
func (k *Keys) decide(ctx context.Context, key string, cancel bool) (cancelled bool, err error) {
	digest := sha256.Sum256([]byte(key))
	err = k.db.Tx(ctx, func(ctx context.Context) error {
		return k.db.Row(ctx, `INSERT INTO cancel_keys (actor, name, cancelled, created_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (actor, name) DO UPDATE SET cancelled = cancel_keys.cancelled RETURNING cancelled`,
			authz.CallerOf(ctx).Name, hex.EncodeToString(digest[:]), cancel, db.Now()).Scan(&cancelled)
	})
	return cancelled, err
}

// Tidy forgets the keys that are older than any running request.
func (k *Keys) Tidy(ctx context.Context) error {
	_, err := k.db.Exec(ctx, `DELETE FROM cancel_keys WHERE created_at < $1`, db.Now().Add(-keyLifetime))
	return err
}
