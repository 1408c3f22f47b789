package helmsync

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/health"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/jobs"
	"github.com/berth-sh/berth/internal/pause"
)

// clockSkew is how far a cluster's clock may be behind the server's before a release that was installed anew goes unnoticed until its next request.
const clockSkew = time.Minute

// Watcher acts on what the watches show. They may lag, so it only asks for a job, which reads afresh.
type Watcher struct {
	follower *Follower
	health   *health.Tracker
	jobs     *jobs.Queue
	log      *slog.Logger
}

type syncJob struct {
	Workspace string `json:"workspace"`
	Instance  string `json:"instance"`
}

func (syncJob) Kind() string { return "helm_sync" }

// NewWatcher registers its job.
func NewWatcher(follower *Follower, tracker *health.Tracker, queue *jobs.Queue, log *slog.Logger) *Watcher {
	w := &Watcher{follower: follower, health: tracker, jobs: queue, log: log}
	jobs.Handle(queue, w.sync)
	return w
}

// Run follows the clusters until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	w.health.Subscribe(ctx, health.Records|health.Workloads, func(change health.Change) {
		for err := w.notice(ctx, change); err != nil && ctx.Err() == nil; err = w.notice(ctx, change) {
			w.log.Warn("could not take up a change of a release, and will try again", "workspace", change.Workspace, "instance", change.Release, "error", err)
			pause.For(ctx, 5*time.Second)
		}
	})
}

func (w *Watcher) notice(ctx context.Context, change health.Change) error {
	i := change.Instance
	if i.Busy() {
		return nil
	}
	if i.Status == instance.Stopped && w.health.Restarted(i) {
		// From then on it is like any instance that runs: it can be stopped, and expiry stops it.
		if _, err := w.follower.DB.Exec(ctx, `UPDATE instances SET status = $4, updated_at = $5 WHERE workspace = $1 AND name = $2 AND updated_at = $3`,
			i.Workspace, i.Name, i.UpdatedAt, instance.Deployed, db.Now()); err != nil {
			return err
		}
	}
	if change.Parts&health.Records == 0 {
		return nil
	}
	if history, current := w.health.History(i.Cluster, i.Namespace, i.Name); !current || !mayDiffer(i, history) {
		return nil
	}
	_, err := w.jobs.Enqueue(ctx, syncJob{Workspace: i.Workspace, Instance: i.Name}, &river.InsertOpts{MaxAttempts: 5})
	return err
}

// mayDiffer is false where the metadata of the records shows that there is nothing to take up.
func mayDiffer(i instance.InstanceSummary, history helmhistory.History) bool {
	last := history.Last()
	switch {
	case i.Revision == 0:
		return access.MadeBy(last) != ""
	case statusOf(i.Status, instance.Deployed, history) != i.Status:
		return true
	case last.Number != i.Revision:
		return last.Number > 0
	}
	return last.Status.IsPending() || access.MadeBy(last) == "" && last.Record.GetCreationTimestamp().After(i.UpdatedAt.Add(-clockSkew))
}

func (w *Watcher) sync(ctx context.Context, job syncJob) error {
	_, _, err := w.follower.Idle(ctx, instance.Ref{Workspace: job.Workspace, Name: job.Instance})
	if errors.Is(err, ErrUnreadable) {
		w.log.Warn("could not take up a revision", "workspace", job.Workspace, "instance", job.Instance, "error", err)
	}
	// The end of an operation that has come between is a change too.
	if errors.Is(err, fault.NotFound) || errors.Is(err, fault.Conflict) {
		return nil
	}
	return err
}
