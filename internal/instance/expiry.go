package instance

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

// warningTime is how long before an expiry the webhook hears of it.
const warningTime = 24 * time.Hour

const expiryLayout = "2006-01-02 15:04 MST"

// expiry is when an instance is stopped: never, if at is nil.
type expiry struct {
	at       *time.Time
	lifetime time.Duration
}

// Extend makes an instance expire a lifetime from now, within its workspace's maximum.
func (s *Instances) Extend(ctx context.Context, ref Ref, lifetime string) (Instance, error) {
	audit.Note(ctx, "lifetime", lifetime)
	r, err := s.find(ctx, ref)
	if err != nil {
		return Instance{}, err
	}
	next, err := s.expiryIn(ctx, r, lifetime)
	if err != nil {
		return Instance{}, err
	}
	if err := s.setExpiry(ctx, &r, *next); err != nil {
		return Instance{}, err
	}
	return s.Get(ctx, ref)
}

// nextExpiry is nil where a deployment leaves the expiry as it is. One that has passed starts again.
func (s *Instances) nextExpiry(ctx context.Context, r record, asked string) (*expiry, error) {
	if asked == "" && r.ExpiresAt != nil && r.ExpiresAt.After(time.Now()) {
		return nil, nil
	}
	if asked != "" {
		return s.expiryIn(ctx, r, asked)
	}
	binding, err := s.Workspaces.Binding(ctx, r.Workspace, r.Cluster)
	if r.id != "" && r.ExpiresAt == nil && binding.MaxLifetime == 0 {
		return nil, err
	}
	own := time.Duration(r.lifetimeSeconds) * time.Second
	if binding.MaxLifetime > 0 {
		own = min(own, binding.MaxLifetime)
	}
	return expiryAfter(cmp.Or(binding.Lifetime, own, binding.MaxLifetime)), err
}

func (s *Instances) expiryIn(ctx context.Context, r record, asked string) (*expiry, error) {
	lifetime, err := time.ParseDuration(asked)
	if err != nil || lifetime < 0 {
		return nil, fault.Invalid.Fieldf("lifetime", "a lifetime is a time such as 90m or 72h, or 0 for ever")
	}
	binding, err := s.Workspaces.Binding(ctx, r.Workspace, r.Cluster)
	if limit := binding.MaxLifetime; limit > 0 && (lifetime == 0 || lifetime > limit) {
		return nil, fault.Invalid.Fieldf("lifetime", "workspace %s allows a lifetime of at most %s", r.Workspace, limit)
	}
	return expiryAfter(lifetime), err
}

func expiryAfter(lifetime time.Duration) *expiry {
	if lifetime == 0 {
		return &expiry{}
	}
	return &expiry{at: new(db.Now().Add(lifetime)), lifetime: lifetime}
}

func (s *Instances) setExpiry(ctx context.Context, r *record, next expiry) error {
	r.ExpiresAt = next.at
	_, err := s.DB.Exec(ctx, `UPDATE instances SET expires_at = $2, lifetime_seconds = $3, warned = FALSE WHERE id = $1`,
		r.id, next.at, int64(next.lifetime/time.Second))
	return err
}

// expiryJob stops one instance. As a job of its own, it holds up no other while its cluster is slow.
type expiryJob struct {
	Workspace string `json:"workspace"`
	Instance  string `json:"instance"`
}

func (expiryJob) Kind() string { return "expiry" }

// InsertOpts allows one try a minute among all replicas.
func (expiryJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{MaxAttempts: 1, UniqueOpts: river.UniqueOpts{ByArgs: true, ByPeriod: time.Minute}}
}

func (s *Instances) watchExpiries(ctx context.Context) error {
	soon, err := db.All(ctx, s.DB, scanRecord, selectRecords+` WHERE expires_at < $1 AND NOT warned AND status <> $2`, db.Now().Add(warningTime), Stopped)
	for _, r := range soon {
		err = errors.Join(err, s.warn(ctx, r))
	}
	// A stop that failed is tried again after an hour, so that it does not push the history out.
	expired, expiredErr := db.All(ctx, s.DB, scanRecord, selectRecords+` WHERE expires_at < $1 AND revision > 0 AND status IN ($2, $3) AND NOT EXISTS
		(SELECT 1 FROM operations o WHERE o.id = instances.operation AND o.kind = $4 AND o.finished_at > $5)`,
		db.Now(), Deployed, Failed, Stop, db.Now().Add(-time.Hour))
	for _, r := range expired {
		err = errors.Join(err, s.enqueue(ctx, expiryJob{Workspace: r.Workspace, Instance: r.Name}))
	}
	return errors.Join(err, expiredErr)
}

func (s *Instances) warn(ctx context.Context, r record) error {
	return s.DB.Tx(ctx, func(ctx context.Context) error {
		first, err := s.DB.Exec(ctx, `UPDATE instances SET warned = TRUE WHERE id = $1 AND expires_at = $2 AND NOT warned`, r.id, r.ExpiresAt)
		if first == 0 {
			return err
		}
		return s.announce(ctx, announcementOf(r, "instance.expiring", "will be stopped at "+r.ExpiresAt.Format(expiryLayout)+" unless it is extended"))
	})
}

func (s *Instances) expire(ctx context.Context, job expiryJob) error {
	p, err := s.proposeStop(ctx, Ref{Workspace: job.Workspace, Name: job.Instance}, requestKey{})
	if err != nil {
		s.Log.Warn("could not stop an expired instance", "workspace", job.Workspace, "instance", job.Instance, "error", err)
		return nil
	}
	return s.DB.Tx(ctx, func(ctx context.Context) error {
		// This write also locks the row, so an extension is either seen here or comes after the stop.
		still, err := s.DB.Exec(ctx, `UPDATE instances SET warned = TRUE WHERE id = $1 AND expires_at < $2`, p.record.id, db.Now())
		if still == 0 {
			return err
		}
		if _, err := s.accept(ctx, p); err != nil {
			return err
		}
		if err := s.announce(ctx, announcementOf(p.record, "instance.expired", "has expired and is being stopped; its data is kept")); err != nil {
			return err
		}
		return s.Audit.Record(ctx, p.record.event("", "expire"))
	})
}
