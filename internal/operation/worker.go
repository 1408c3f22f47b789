package operation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/jobs"
	"github.com/berth-sh/berth/internal/memory"
)

const (
	// maxCrashes ends an operation whose workers keep dying for no reason that Berth can name.
	maxCrashes = 20
	// maxAttempts is never reached while the database answers: an operation is given up at twice maxCrashes.
	maxAttempts = 10000
	// retryTime is the longest wait before another attempt. River leaves a job that is due within five seconds to any replica, and not to its leader.
	retryTime = 4 * time.Second

	operationCost = 32 << 20
)

// operationJob lasts until its operation is final.
type operationJob struct {
	Operation string `json:"operation"`
}

func (operationJob) Kind() string { return "operation" }

// worker works the jobs of operations.
type worker struct {
	river.WorkerDefaults[operationJob]
	Config
	metrics metrics
	// lists are shared by the looks of parked operations.
	lists diagnose.Lists
}

// Timeout is none: the operation has a deadline of its own.
func (*worker) Timeout(*river.Job[operationJob]) time.Duration { return -1 }

func (*worker) NextRetry(job *river.Job[operationJob]) time.Time {
	return time.Now().Add(min(time.Duration(job.Attempt)*500*time.Millisecond, retryTime))
}

// Work takes the operation one step further. It returns nil only once the job has nothing more to do.
func (w *worker) Work(ctx context.Context, job *river.Job[operationJob]) error {
	op, err := w.Operations.Get(ctx, job.Args.Operation)
	if db.IsMissing(err) || err == nil && (op.FinishedAt != nil || op.Job != job.ID) {
		return nil
	} else if err != nil {
		return err
	}
	record, err := w.Instances.Of(ctx, op)
	if err != nil {
		return err
	}
	if op.Parked && !op.Aborted {
		err = w.look(ctx, record, op.ID)
	}
	if err == nil {
		err = w.attempt(ctx, record, op, jobs.Failures(job.JobRow))
	}
	if errors.Is(err, errParked) {
		// The worker did not ask why it waits.
		err = cmp.Or(w.look(ctx, record, op.ID), river.JobSnooze(0))
	}
	if errors.Is(err, errLeaseLost) {
		return river.JobSnooze(time.Second)
	}
	return err
}

// attempt runs a worker, once there is memory for one. crashes counts the attempts that ended in an error.
func (w *worker) attempt(ctx context.Context, record instance.Record, op *instance.OperationRecord, crashes int) error {
	kind := memory.Operations
	if frees(op.Kind) {
		kind = memory.Freeing
	}
	// A job that went without a lease for longer would be taken for a dead replica's.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	impatient := time.AfterFunc(w.Lease/2, cancel)
	ctx, giveBack, err := w.Memory.Take(ctx, kind, record.Workspace, operationCost)
	if err != nil {
		return river.JobSnooze(time.Second)
	}
	defer giveBack()
	if !impatient.Stop() {
		return river.JobSnooze(0)
	}
	r := &run{record: record, crashes: crashes}
	if r.lease, err = w.claim(ctx, op.ID); err != nil {
		return err
	}
	w.metrics.workers.Inc()
	defer w.metrics.workers.Dec()
	if r.interrupted = r.attempt > 1 && !op.Parked; r.interrupted {
		w.metrics.interruptions.Inc()
	}
	if r.op, err = w.Operations.Get(ctx, op.ID); err != nil {
		return err
	}
	if _, r.parking, err = w.parking(ctx, op.ID); err != nil {
		return err
	}
	return r.carryOut(ctx)
}

// abort asks whichever attempt has the operation, or takes it next, to give it up. The first reason stands.
func (w *worker) abort(ctx context.Context, id string, why instance.Outcome) error {
	sealed, err := w.Operations.Seal(id, why)
	if err != nil {
		return err
	}
	_, err = w.DB.Exec(ctx, `UPDATE operations SET aborted = TRUE, outcome_sealed = $2, deadline = $3
		WHERE id = $1 AND finished_at IS NULL AND NOT aborted`, id, sealed, db.Now())
	return err
}
