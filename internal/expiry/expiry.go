// Package expiry stops the instances whose lifetime has ended, which is what brings GPUs back.
package expiry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/admit"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/jobs"
	"github.com/berth-sh/berth/internal/notify"
	"github.com/berth-sh/berth/internal/operation"
	"github.com/berth-sh/berth/internal/workspace"
)

// Config is what expiry stands on.
type Config struct {
	instance.Store
	Views      instance.Views
	Log        *slog.Logger
	Audit      *audit.Log
	Jobs       *jobs.Queue
	Notifier   *notify.Notifier
	Queue      *operation.Queue
	Stops      *admit.Stops
	Workspaces *workspace.Workspaces
}

// Expiry warns of expiries, acts on them, and moves them.
type Expiry struct{ Config }

const (
	scanPeriod = 5 * time.Second
	// retryTime is how long after a stop has failed the next is tried.
	retryTime = time.Minute
)

// expiredAt begins the cause of an operation that an expiry has cancelled.
const expiredAt = "the instance expired at "

// New registers the jobs of expiry.
func New(config Config) *Expiry {
	e := &Expiry{config}
	jobs.Every[scanJob](e.Jobs, scanPeriod, e.scan)
	jobs.Handle(e.Jobs, e.expire)
	return e
}

type scanJob struct{}

func (scanJob) Kind() string { return "expiry_scan" }

// stopJob stops one instance. As a job of its own, it holds up no other while its cluster is slow.
type stopJob struct {
	Workspace string `json:"workspace"`
	Instance  string `json:"instance"`
}

func (stopJob) Kind() string { return "expiry" }

func (e *Expiry) scan(ctx context.Context) error {
	soon, err := e.Instances.Where(ctx, `expires_at < $1 AND NOT warned AND `+instance.MayExpire, db.Now().Add(instance.WarningTime))
	for _, r := range soon {
		err = errors.Join(err, e.warn(ctx, r))
	}
	expired, expiredErr := e.Instances.Where(ctx, `expires_at < $1 AND `+instance.MayExpire+` AND `+instance.ActionColumn+` NOT IN ($2, $3) AND NOT EXISTS
		(SELECT 1 FROM operations o WHERE o.id = instances.operation AND o.kind = $2 AND o.state = $4 AND o.finished_at > $5)`,
		db.Now(), instance.Stop, instance.Uninstall, instance.Unsuccessful, db.Now().Add(-retryTime))
	for _, r := range expired {
		_, enqueueErr := e.Jobs.Enqueue(ctx, stopJob{Workspace: r.Workspace, Instance: r.Name}, &river.InsertOpts{MaxAttempts: 3, UniqueOpts: jobs.Unfinished})
		err = errors.Join(err, enqueueErr)
	}
	return errors.Join(err, expiredErr)
}

func (e *Expiry) warn(ctx context.Context, r instance.Record) error {
	return e.DB.Tx(ctx, func(ctx context.Context) error {
		first, err := e.DB.Exec(ctx, `UPDATE instances SET warned = TRUE WHERE id = $1 AND expires_at = $2 AND NOT warned`, r.ID, r.ExpiresAt)
		if first == 0 {
			return err
		}
		return e.Notifier.Announce(ctx, r, "instance.expiring", warning(r))
	})
}

// warning may come late: after a short lifetime, or after the server was down.
func warning(r instance.Record) string {
	at := r.ExpiresAt.Format(instance.ExpiryLayout)
	if expired(r) {
		return "expired at " + at + ", and is due to be stopped"
	}
	return "will be stopped at " + at + " unless it is extended"
}

// expire first ends the operation that is starting the instance, if there is one.
func (e *Expiry) expire(ctx context.Context, job stopJob) error {
	r, op, err := e.Instances.Latest(ctx, instance.Ref{Workspace: job.Workspace, Name: job.Instance})
	switch {
	case errors.Is(err, fault.NotFound):
		return nil
	case err != nil:
		return err
	case !expired(r) || r.Action == instance.Stop || r.Action == instance.Uninstall:
		return nil
	case !r.Busy():
		return e.stop(ctx, r)
	case !op.Aborted:
		err = e.ifExpired(ctx, r, func(ctx context.Context) error {
			return e.Queue.Cancel(ctx, r, op, expiredAt+r.ExpiresAt.Format(instance.ExpiryLayout))
		})
	}
	return cmp.Or(err, river.JobSnooze(time.Second))
}

func (e *Expiry) stop(ctx context.Context, r instance.Record) error {
	if r.Status == instance.Stopped || r.Revision == 0 {
		return nil
	}
	accept, err := e.Stops.Prepare(ctx, r.Ref())
	if err != nil {
		e.Log.Warn("could not stop an expired instance", "workspace", r.Workspace, "instance", r.Name, "error", err)
		return err
	}
	return e.ifExpired(ctx, r, func(ctx context.Context) error {
		if err := accept(ctx); err != nil {
			return err
		}
		if err := e.Notifier.Announce(ctx, r, "instance.expired", "has expired and is being stopped; its data is kept"); err != nil {
			return err
		}
		return e.Audit.Record(ctx, r.Event("", "expire"))
	})
}

// ifExpired locks the instance's row for act, so an extension is either seen here or comes after it.
func (e *Expiry) ifExpired(ctx context.Context, r instance.Record, act func(context.Context) error) error {
	return e.DB.Tx(ctx, func(ctx context.Context) error {
		still, err := e.DB.Exec(ctx, `UPDATE instances SET warned = TRUE WHERE id = $1 AND expires_at < $2`, r.ID, db.Now())
		if still == 0 {
			return err
		}
		return act(ctx)
	})
}

func expired(r instance.Record) bool { return r.ExpiresAt != nil && r.ExpiresAt.Before(db.Now()) }
