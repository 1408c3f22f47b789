package instance

import (
	"cmp"
	"context"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/wording"
	"github.com/berth-sh/berth/internal/workspace"
)

// WarningTime is how long before an expiry the webhook hears of it.
const WarningTime = 24 * time.Hour

// ExpiryLayout is how sentences show an expiry.
const ExpiryLayout = "2006-01-02 15:04 MST"

// MayExpire is the condition, in SQL, on an instance that an expiry has something to stop of.
const MayExpire = `status NOT IN ('stopped', 'uninstalled') AND (revision > 0 OR status <> 'failed')`

// Expiry is when an instance is stopped: never, if At is nil.
type Expiry struct {
	At       *time.Time
	Lifetime time.Duration
}

// NextExpiry is nil where a deployment leaves the expiry as it is. One that has passed starts again.
func (r Record) NextExpiry(binding workspace.Binding, asked string) (*Expiry, error) {
	switch {
	case asked != "":
		return ExpiryIn(binding, asked)
	case r.ExpiresAt != nil && r.ExpiresAt.After(time.Now()), r.Revision > 0 && r.ExpiresAt == nil && binding.MaxLifetime == 0:
		return nil, nil
	}
	own := time.Duration(r.LifetimeSeconds) * time.Second
	if binding.MaxLifetime > 0 {
		own = min(own, binding.MaxLifetime)
	}
	return expiryAfter(cmp.Or(binding.Lifetime, own, binding.MaxLifetime)), nil
}

// ExpiryIn reads a lifetime that a user has asked for, and holds it to the workspace's maximum.
func ExpiryIn(binding workspace.Binding, asked string) (*Expiry, error) {
	lifetime, err := time.ParseDuration(asked)
	if err != nil || lifetime < 0 {
		return nil, fault.Invalid.Fieldf("lifetime", "a lifetime is a time such as 90m or 72h, or 0 for ever")
	}
	if limit := binding.MaxLifetime; limit > 0 && (lifetime == 0 || lifetime > limit) {
		return nil, fault.Invalid.Fieldf("lifetime", "workspace %s allows a lifetime of at most %s", binding.Workspace, wording.Duration(limit))
	}
	return expiryAfter(lifetime), nil
}

func expiryAfter(lifetime time.Duration) *Expiry {
	if lifetime == 0 {
		return &Expiry{}
	}
	return &Expiry{At: new(db.Now().Add(lifetime)), Lifetime: lifetime}
}

// SetExpiry does nothing if next is nil.
func (s Records) SetExpiry(ctx context.Context, r *Record, next *Expiry) error {
	if next == nil {
		return nil
	}
	r.ExpiresAt = next.At
	_, err := s.db.Exec(ctx, `UPDATE instances SET expires_at = $2, lifetime_seconds = $3, warned = FALSE WHERE id = $1`,
		r.ID, next.At, int64(next.Lifetime/time.Second))
	return err
}

// NoteChange tells the audit log how the expiry differs from the instance's. A nil Expiry does not.
func (e *Expiry) NoteChange(ctx context.Context, r Record) {
	if e == nil {
		return
	}
	text := func(at *time.Time) string {
		if at == nil {
			return ""
		}
		return at.UTC().Format(time.RFC3339)
	}
	var diff audit.Diff
	diff.Text("expiresAt", text(r.ExpiresAt), text(e.At))
	diff.Note(ctx)
}
