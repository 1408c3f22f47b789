package instance

import (
	"context"
	"errors"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/report"
)

// Waits reports whether one of its operations waits in line.
func (s InstanceSummary) Waits() bool { return s.Position > 0 }

// Summary is the instance as users see it, to whom an operation that waits is under way too. Only the line knows its true position.
func (r Record) Summary() InstanceSummary {
	summary := r.InstanceSummary
	if r.Waiting != "" && !r.Busy() {
		summary.Action, summary.Position = r.Waiting, 1
	}
	return summary
}

// Stand shows where the instance's waiting operation stands. None of that can quote a value, so viewers see it too.
func (i *Instance) Stand(wait *report.Wait, givesUpAt time.Time) {
	op := &i.Operation
	i.Position, op.Position, op.Wait, op.Progress, op.GivesUpAt = wait.Position, wait.Position, wait, wait.Description, &givesUpAt
	if i.Report != nil {
		i.Report = new(*i.Report)
		i.Report.Wait = wait
	}
}

// NotWaiting is the error for a request that would come between an instance and its waiting operation, or nil.
func (r Record) NotWaiting() error {
	if r.Waiting == "" {
		return nil
	}
	return fault.WithCommandLine(fault.Conflict.Errorf("the %s of %s waits in line: cancel it first, which gives up its place", r.Waiting, r.Name),
		"`berth cancel %s -w %s`", r.Name, r.Workspace)
}

// Await makes op the one that waits, provided that r still is what is stored. Only an instance that has no revision follows it at once.
func (s Records) Await(ctx context.Context, r *Record, op *OperationRecord) (err error) {
	if op.Instance = r.ID; r.Revision == 0 {
		if err := s.Follow(ctx, r, op); err != nil {
			return err
		}
		// An earlier install that failed may have left an expiry.
		r.ExpiresAt = nil
	}
	changed, err := s.db.Exec(ctx, `UPDATE instances SET waited = $4, expires_at = CASE WHEN revision > 0 THEN expires_at END
		WHERE id = $1 AND operation = $2 AND waited = $3`, r.ID, r.OperationID, r.Waited, op.ID)
	if err == nil && changed == 0 {
		return r.Changed()
	}
	if r.Waited, r.Waiting, r.Action = op.ID, op.Kind, ""; err == nil {
		err = s.operations.Prune(ctx, *r, &OperationRecord{Operation: Operation{ID: r.OperationID}})
	}
	return err
}

// ErrNotWaiting says that an operation has started or ended since it was read.
var ErrNotWaiting = errors.New("the operation no longer waits")

// EndWait fails an operation that has not started, with op's outcome and report. It belongs in a transaction.
func (s Store) EndWait(ctx context.Context, op *OperationRecord) error {
	content, contentErr := s.Operations.keys.SealJSON(Label(op.ID, "content"), op.Content)
	outcome, outcomeErr := s.Operations.Seal(op.ID, op.Outcome())
	if err := errors.Join(contentErr, outcomeErr); err != nil {
		return err
	}
	// The instance's row is locked first, as by all that accept an operation.
	if _, err := s.DB.Exec(ctx, `UPDATE instances SET status = CASE WHEN operation = $2 THEN $3 ELSE status END,
		updated_at = CASE WHEN operation = $2 THEN $4 ELSE updated_at END WHERE id = $1`, op.Instance, op.ID, Failed, db.Now()); err != nil {
		return err
	}
	if err := s.leaveLine(ctx, op.ID); err != nil {
		return err
	}
	op.State, op.FinishedAt = Unsuccessful, new(db.Now())
	_, err := s.DB.Exec(ctx, `UPDATE operations SET state = $2, content_sealed = $3, outcome_sealed = $4, finished_at = $5, input_sealed = NULL WHERE id = $1`,
		op.ID, op.State, content, outcome, op.FinishedAt)
	return err
}

// DropWait deletes an operation that waits, in the transaction that stores it anew as started.
func (s Store) DropWait(ctx context.Context, id string) error {
	if err := s.leaveLine(ctx, id); err != nil {
		return err
	}
	_, err := s.DB.Exec(ctx, `DELETE FROM operations WHERE id = $1`, id)
	return err
}

// leaveLine succeeds once, so that an operation either starts or ends.
func (s Store) leaveLine(ctx context.Context, id string) error {
	deleted, err := s.DB.Exec(ctx, `DELETE FROM waits WHERE operation = $1`, id)
	if err == nil && deleted == 0 {
		return ErrNotWaiting
	}
	return err
}

// Waiting returns an operation that waits, with its instance, or else ErrNotWaiting.
func (s Store) Waiting(ctx context.Context, id string) (r Record, op *OperationRecord, err error) {
	if op, err = s.Operations.Get(ctx, id); err == nil {
		r, err = s.Instances.Of(ctx, op)
	}
	if db.IsMissing(err) || err == nil && op.State != Waiting {
		err = ErrNotWaiting
	}
	return r, op, err
}
