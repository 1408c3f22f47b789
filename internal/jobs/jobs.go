// Package jobs is the server's background work, which River shares out among the replicas.
package jobs

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/berth-sh/berth/internal/db"
)

const (
	// drainTime is how long a stopping replica lets its jobs run before it hands them over.
	drainTime = 5 * time.Second
	// sharedWorkers bounds the jobs of the default queue. Each is a request or two, which may hang for a while.
	sharedWorkers = 100
)

// Queue is River's client. Jobs wait in the database until Run is called.
type Queue struct {
	db      *db.DB
	log     *slog.Logger
	client  *river.Client[*sql.Tx]
	workers *river.Workers
}

// New prepares a queue that works no jobs yet.
func New(d *db.DB, log *slog.Logger) (_ *Queue, err error) {
	q := &Queue{db: d, log: log, workers: river.NewWorkers()}
	q.client, err = river.NewClient(d.River(), &river.Config{
		Workers:           q.workers,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: sharedWorkers, FetchPollInterval: time.Second}},
		FetchCooldown:     20 * time.Millisecond,
		FetchPollInterval: 200 * time.Millisecond,
		PollOnly:          true,
		// A job that a dead replica had is rescued soon after this.
		JobTimeout:                  time.Minute,
		RescueStuckJobsAfter:        time.Minute,
		CompletedJobRetentionPeriod: 10 * time.Minute,
		Logger:                      slog.New(warningsOnly{log.Handler()}),
	})
	return q, err
}

type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

// Register names the worker of a kind of job. It comes before Run.
func Register[Args river.JobArgs](q *Queue, worker river.Worker[Args]) {
	river.AddWorker(q.workers, worker)
}

// Handle is Register for a kind that needs only its arguments.
func Handle[Args river.JobArgs](q *Queue, work func(context.Context, Args) error) {
	Register(q, river.WorkFunc(func(ctx context.Context, job *river.Job[Args]) error { return work(ctx, job.Args) }))
}

// Every has one of the replicas do a chore again and again. Args only gives the job its kind.
func Every[Args river.JobArgs](q *Queue, period time.Duration, chore func(context.Context) error) {
	Handle(q, func(ctx context.Context, _ Args) error {
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			q.log.Warn("background work failed and will be tried again", "error", err)
		}
		return nil
	})
	q.client.PeriodicJobs().Add(river.NewPeriodicJob(river.PeriodicInterval(period), func() (river.JobArgs, *river.InsertOpts) {
		return *new(Args), &river.InsertOpts{MaxAttempts: 1}
	}, &river.PeriodicJobOpts{RunOnStart: true}))
}

// Unfinished makes a job unique among those of its arguments that have yet to end.
var Unfinished = river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
	rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled,
}}

// Enqueue joins the transaction in ctx, if there is one. options may be nil.
func (q *Queue) Enqueue(ctx context.Context, job river.JobArgs, options *river.InsertOpts) (id int64, err error) {
	err = q.db.Tx(ctx, func(ctx context.Context) error {
		inserted, err := q.client.InsertTx(ctx, q.db.CurrentTx(ctx), job, options)
		if err == nil {
			id = inserted.Job.ID
		}
		return err
	})
	return id, err
}

// Wake makes a snoozed job due now. It reports false for one that is running, and so may have looked too early.
func (q *Queue) Wake(ctx context.Context, id int64) (woken bool, err error) {
	err = q.db.Tx(ctx, func(ctx context.Context) error {
		job, err := q.client.JobRetryTx(ctx, q.db.CurrentTx(ctx), id)
		woken = err == nil && job.State != rivertype.JobStateRunning
		return err
	})
	return woken, err
}

// Queues adds and removes the queues that this replica works, besides the default one.
func (q *Queue) Queues() *river.QueueBundle { return q.client.Queues() }

// Run works jobs, any replica's, until ctx ends. Those still running then are left for the next to take up.
func (q *Queue) Run(ctx context.Context) error {
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	if err := q.client.Start(working); err != nil {
		return err
	}
	<-ctx.Done()
	timer := time.AfterFunc(drainTime, interrupt)
	defer timer.Stop()
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*drainTime)
	defer cancel()
	return q.client.Stop(stopping)
}
