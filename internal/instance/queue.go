package instance

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/db"
)

// drainTime is how long a stopping replica lets its operations run before it hands them over.
const drainTime = 5 * time.Second

// operationJob asks for one attempt at an operation. The lease, not the queue, decides who
// makes it, so a job that is doubled does nothing, and one that is lost is replaced by the sweep.
type operationJob struct {
	Operation string `json:"operation"`
	Cluster   string `json:"cluster"`
	Workspace string `json:"workspace"`
	Action    Kind   `json:"action"`
}

func (operationJob) Kind() string { return "operation" }

// lane keeps what frees a cluster from queueing behind what waits for room on it.
func (j operationJob) lane() string {
	if j.Action == Stop || j.Action == Uninstall {
		return j.Cluster + "/freeing"
	}
	return j.Cluster
}

func (operationJob) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: 1} }

func (s *Instances) newQueue() (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	addWorker(workers, s.work)
	addWorker(workers, s.expire)
	addWorker(workers, s.deliver)
	return river.NewClient(s.DB.River(), &river.Config{
		Workers: workers,
		// Jobs wait for their own cluster's slots, so the queue itself need not be narrow.
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 5000}},
		JobTimeout:        -1,
		FetchCooldown:     20 * time.Millisecond,
		FetchPollInterval: 200 * time.Millisecond,
		PollOnly:          true,
		Logger:            slog.New(warningsOnly{s.Log.Handler()}),
	})
}

func addWorker[Args river.JobArgs](workers *river.Workers, work func(context.Context, Args) error) {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[Args]) error { return work(ctx, job.Args) }))
}

type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

// enqueue joins the transaction in ctx, if there is one.
func (s *Instances) enqueue(ctx context.Context, job river.JobArgs) error {
	return s.DB.Tx(ctx, func(ctx context.Context) error {
		_, err := s.queue.InsertTx(ctx, s.DB.CurrentTx(ctx), job, nil)
		return err
	})
}

// Run works on operations, on any replica's, until ctx ends. Those still running then are left for the next to take up.
func (s *Instances) Run(ctx context.Context) error {
	defer s.watchers.keepOnly(nil)
	defer s.renderers.Close()
	defer s.workers.Close()
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	if err := s.queue.Start(working); err != nil {
		return err
	}
	go s.every(ctx, 5*time.Second, s.watchExpiries)
	go s.every(ctx, time.Minute, s.tidy)
	s.every(ctx, 500*time.Millisecond, s.sweep)

	timer := time.AfterFunc(drainTime, interrupt)
	defer timer.Stop()
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*drainTime)
	defer cancel()
	return s.queue.Stop(stopping)
}

func (s *Instances) every(ctx context.Context, period time.Duration, chore func(context.Context) error) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("background work failed and will be tried again", "error", err)
		}
	}, period)
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, period time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(period):
		return true
	}
}

// sweep enqueues each operation that nobody is working on. River would rescue
// a dead replica's jobs only after the longest time that a job may take.
func (s *Instances) sweep(ctx context.Context) error {
	scan := func(row db.Row) (job operationJob, err error) {
		err = row.Scan(&job.Operation, &job.Cluster, &job.Workspace, &job.Action)
		return job, err
	}
	due, err := db.All(ctx, s.DB, scan, `SELECT o.id, i.cluster, i.workspace, o.kind FROM operations o JOIN instances i ON i.id = o.instance
		WHERE o.finished_at IS NULL AND o.due_at < $1`, db.Now())
	for _, job := range due {
		err = errors.Join(err, s.DB.Tx(ctx, func(ctx context.Context) error {
			won, err := s.DB.Exec(ctx, `UPDATE operations SET due_at = $3 WHERE id = $1 AND due_at < $2`, job.Operation, db.Now(), db.Now().Add(s.Lease))
			if won == 0 {
				return err
			}
			return s.enqueue(ctx, job)
		}))
	}
	return err
}

func (s *Instances) tidy(ctx context.Context) error {
	_, holdsErr := s.DB.Exec(ctx, `DELETE FROM holds WHERE released_at < $1`, db.Now().Add(-releasedHoldLifetime))
	_, keysErr := s.DB.Exec(ctx, `DELETE FROM idempotency_keys WHERE created_at < $1`, db.Now().Add(-keyLifetime))
	return errors.Join(holdsErr, keysErr, s.dropUnusedWatchers(ctx))
}
