package instance

import (
	"context"
	"errors"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/secret"
)

// OperationRecords is the table of operations.
type OperationRecords struct {
	db   *db.DB
	keys *secret.Keyring
}

// Label binds a sealed value to its operation and its column.
func Label(operation, column string) string { return "operation/" + operation + "/" + column }

const selectOperations = `SELECT id, instance, kind, state, actor, overridden, skip_hooks, progress, revision, from_revision,
	content_sealed, outcome_sealed, timeout_seconds, deadline, job, aborted, parked, created_at, finished_at FROM operations`

func (s OperationRecords) scan(row db.Row) (*OperationRecord, error) {
	var (
		op                           OperationRecord
		sealedContent, sealedOutcome []byte
		seconds                      int64
		ended                        Outcome
	)
	if err := row.Scan(&op.ID, &op.Instance, &op.Kind, &op.State, &op.Actor, &op.Overridden, &op.SkipHooks, &op.Progress, &op.Revision, &op.From,
		&sealedContent, &sealedOutcome, &seconds, &op.Deadline, &op.Job, &op.Aborted, &op.Parked, &op.CreatedAt, &op.FinishedAt); err != nil {
		return nil, err
	}
	err := errors.Join(s.open(op.ID, "content", sealedContent, &op.Content), s.open(op.ID, "outcome", sealedOutcome, &ended))
	op.CommandLine = ended.CommandLine
	op.Cause, op.Warning, op.Findings, op.Notes, op.LeftUnderWay = ended.Cause, ended.Warning, ended.Findings, ended.Notes, ended.LeftUnderWay
	op.Timeout = time.Duration(seconds) * time.Second
	return &op, err
}

// Get gives an error for which db.IsMissing holds if the operation is gone.
func (s OperationRecords) Get(ctx context.Context, id string) (*OperationRecord, error) {
	return s.scan(s.db.Row(ctx, selectOperations+` WHERE id = $1`, id))
}

// Revisions returns the operations that made an instance's revisions, newest first.
func (s OperationRecords) Revisions(ctx context.Context, instance string) ([]*OperationRecord, error) {
	return db.All(ctx, s.db, s.scan, selectOperations+` WHERE instance = $1 AND revision > 0 ORDER BY revision DESC`, instance)
}

// Read opens a sealed column of an operation: origins, input or outcome.
func (s OperationRecords) Read(ctx context.Context, id, column string, into any) error {
	var sealed []byte
	if err := s.db.Row(ctx, `SELECT `+column+`_sealed FROM operations WHERE id = $1`, id).Scan(&sealed); err != nil {
		return err
	}
	return s.open(id, column, sealed, into)
}

// open leaves into as it is for a NULL column.
func (s OperationRecords) open(id, column string, sealed []byte, into any) error {
	if len(sealed) == 0 {
		return nil
	}
	return s.keys.OpenJSON(Label(id, column), sealed, into)
}

// Seal gives the value of an operation's outcome_sealed.
func (s OperationRecords) Seal(id string, outcome Outcome) ([]byte, error) {
	return s.keys.SealJSON(Label(id, "outcome"), outcome)
}

// Insert stores op.
func (s OperationRecords) Insert(ctx context.Context, op *OperationRecord, origins []EffectiveValue, in *Input) error {
	sealedContent, contentErr := s.keys.SealJSON(Label(op.ID, "content"), op.Content)
	sealedOrigins, originsErr := s.keys.SealJSON(Label(op.ID, "origins"), origins)
	sealedInput, inputErr := s.keys.SealJSON(Label(op.ID, "input"), in)
	sealedOutcome, outcomeErr := s.Seal(op.ID, op.Outcome())
	if err := errors.Join(contentErr, originsErr, inputErr, outcomeErr); err != nil {
		return err
	}
	_, err := s.db.Exec(ctx, `INSERT INTO operations (id, instance, kind, state, actor, overridden, skip_hooks, progress, revision, from_revision,
		content_sealed, origins_sealed, input_sealed, outcome_sealed, timeout_seconds, aborted, attempt, job, lease_until, created_at, finished_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, '', $8, $9, $10, $11, $12, $13, $14, FALSE, 0, $15, $16, $17, $18)`,
		op.ID, op.Instance, op.Kind, op.State, op.Actor, op.Overridden, op.SkipHooks, op.Revision, op.From,
		sealedContent, sealedOrigins, sealedInput, sealedOutcome, int64(op.Timeout/time.Second), op.Job, time.Unix(0, 0), op.CreatedAt, op.FinishedAt)
	return err
}

// Supersede takes from the history the revisions whose numbers op's revision uses again: a release that was uninstalled
// with Helm counts from 1 when it is installed anew.
func (s OperationRecords) Supersede(ctx context.Context, op *OperationRecord) error {
	_, err := s.db.Exec(ctx, `UPDATE operations SET revision = 0 WHERE instance = $1 AND id <> $2 AND revision >= $3`, op.Instance, op.ID, op.Revision)
	return err
}

// Prune keeps op, and like Helm the newest revisions and the last one that ran. It keeps the one that r would resume too, and one that has waited.
// The last resume stays as well: it makes no revision, and tells who made the instance run.
func (s OperationRecords) Prune(ctx context.Context, r Record, op *OperationRecord) error {
	_, err := s.db.Exec(ctx, `DELETE FROM operations WHERE instance = $1 AND id <> $2 AND id <> (SELECT waited FROM instances WHERE id = $1)
		AND id NOT IN (SELECT id FROM operations WHERE instance = $1 AND kind = 'resume' AND state = $5 ORDER BY finished_at DESC LIMIT 1)
		AND (revision = 0 OR (revision <= $3 AND revision <> $4
		AND revision <> (SELECT coalesce(max(revision), 0) FROM operations WHERE instance = $1 AND state = $5)))`,
		r.ID, op.ID, r.Revision-release.MaxHistory, r.ResumeTo, Succeeded)
	return err
}
