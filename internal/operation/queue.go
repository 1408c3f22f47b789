package operation

import (
	"context"
	"errors"

	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/jobs"
	"github.com/berth-sh/berth/internal/release"
)

// Queue starts and cancels operations.
type Queue struct {
	worker *worker
	*dispatcher
}

// River works the jobs of a lower number first.
const (
	freeingPriority = iota + 1
	normalPriority
	crowdPriority
)

// Enqueue gives op its job, in the transaction that then stores op.
func (q *Queue) Enqueue(ctx context.Context, r instance.Record, op *instance.OperationRecord) error {
	priority, err := q.priority(ctx, r, op.Kind)
	if err == nil {
		op.Job, err = enqueue(ctx, q.Jobs, op.ID, r.Cluster, priority)
	}
	q.expect(r.Cluster)
	return err
}

func enqueue(ctx context.Context, queue *jobs.Queue, operation, cluster string, priority int) (job int64, _ error) {
	return queue.Enqueue(ctx, operationJob{Operation: operation}, &river.InsertOpts{Queue: queueOf(cluster), Priority: priority, MaxAttempts: maxAttempts})
}

// priority lets what frees a cluster go first, and lets others pass a workspace that could keep half of the workers busy.
func (q *Queue) priority(ctx context.Context, r instance.Record, kind instance.Kind) (int, error) {
	if frees(kind) {
		return freeingPriority, nil
	}
	ahead, err := db.Column[int](q.DB.Row(ctx, `SELECT count(*) FROM operations o JOIN instances i ON i.id = o.instance
		WHERE o.finished_at IS NULL AND o.state <> 'waiting' AND i.workspace = $1 AND i.cluster = $2`, r.Workspace, r.Cluster))
	if ahead > q.Workers/2 {
		return crowdPriority, err
	}
	return normalPriority, err
}

func frees(kind instance.Kind) bool { return kind == instance.Stop || kind == instance.Uninstall }

// Cancel asks that the instance's running operation be given up. It then fails with cause, and what it has applied stays.
func (q *Queue) Cancel(ctx context.Context, r instance.Record, op *instance.OperationRecord, cause string) error {
	if op.State == instance.Queued {
		// As attempt 0 it ends here, however busy the workers are, unless one has claimed it since.
		unstarted := &run{lease: &lease{worker: q.worker, id: op.ID}, record: r, op: op}
		if err := unstarted.finish(ctx, release.Report{Outcome: release.Failed, Cause: cause}); !errors.Is(err, errLeaseLost) {
			return err
		}
	}
	return q.worker.abort(ctx, op.ID, instance.Outcome{Cause: cause})
}
