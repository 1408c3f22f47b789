package instance

import (
	"context"
	"errors"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/report"
)

// operation is a row of operations, without its two large columns: origins and input.
type operation struct {
	Operation
	instance         string
	revision, from   int
	skipHooks        bool
	content          content
	notes            string
	timeout          time.Duration
	deadline         *time.Time
	attempt, crashes int
}

// content is what a revision is made of. Its JSON is a stored format, like that of input and outcome.
type content struct {
	Chart      string         `json:"chart"`
	Version    string         `json:"version"`
	Digest     string         `json:"digest"`
	Preset     string         `json:"preset,omitempty"`
	Values     Values         `json:"values"`
	ValuesYAML string         `json:"valuesYaml,omitempty"`
	Report     *report.Report `json:"report,omitempty"`
}

// input is what a worker needs. The chart is kept so that a registry's outage cannot stop an install or an upgrade.
type input struct {
	Archive []byte         `json:"archive"`
	Values  map[string]any `json:"values"`
	// DeleteClaims and DeleteVolumes are those of release.Request.
	DeleteClaims  []string `json:"deleteClaims,omitempty"`
	DeleteVolumes bool     `json:"deleteVolumes,omitempty"`
}

// outcome is written when an operation is aborted, and when it ends.
type outcome struct {
	Cause    string           `json:"cause,omitempty"`
	Findings []report.Finding `json:"findings,omitempty"`
	Warning  string           `json:"warning,omitempty"`
	Notes    string           `json:"notes,omitempty"`
}

func label(operation, column string) string { return "operation/" + operation + "/" + column }

const selectOperations = `SELECT id, instance, kind, state, actor, overridden, skip_hooks, progress, revision, from_revision,
	content_sealed, outcome_sealed, timeout_seconds, deadline, attempt, crashes, created_at, finished_at FROM operations`

func (s *Instances) scanOperation(row db.Row) (*operation, error) {
	var (
		op                           operation
		sealedContent, sealedOutcome []byte
		seconds                      int64
		ended                        outcome
	)
	if err := row.Scan(&op.ID, &op.instance, &op.Kind, &op.State, &op.Actor, &op.Overridden, &op.skipHooks, &op.Progress, &op.revision, &op.from,
		&sealedContent, &sealedOutcome, &seconds, &op.deadline, &op.attempt, &op.crashes, &op.CreatedAt, &op.FinishedAt); err != nil {
		return nil, err
	}
	err := errors.Join(s.open(op.ID, "content", sealedContent, &op.content), s.open(op.ID, "outcome", sealedOutcome, &ended))
	op.Cause, op.Warning, op.Findings, op.notes = ended.Cause, ended.Warning, ended.Findings, ended.Notes
	op.timeout = time.Duration(seconds) * time.Second
	return &op, err
}

func (s *Instances) operation(ctx context.Context, id string) (*operation, error) {
	return s.scanOperation(s.DB.Row(ctx, selectOperations+` WHERE id = $1`, id))
}

// revisions returns the operations that made an instance's revisions, newest first.
func (s *Instances) revisions(ctx context.Context, r record) ([]*operation, error) {
	return db.All(ctx, s.DB, s.scanOperation, selectOperations+` WHERE instance = $1 AND revision > 0 ORDER BY revision DESC`, r.id)
}

// readColumn opens the origins or the input of an operation.
func (s *Instances) readColumn(ctx context.Context, id, column string, into any) error {
	var sealed []byte
	if err := s.DB.Row(ctx, `SELECT `+column+`_sealed FROM operations WHERE id = $1`, id).Scan(&sealed); err != nil {
		return err
	}
	return s.open(id, column, sealed, into)
}

// open leaves into as it is for a NULL column.
func (s *Instances) open(id, column string, sealed []byte, into any) error {
	if len(sealed) == 0 {
		return nil
	}
	return s.Keys.OpenJSON(label(id, column), sealed, into)
}

func (s *Instances) sealOutcome(op *operation) ([]byte, error) {
	return s.Keys.SealJSON(label(op.ID, "outcome"), outcome{Cause: op.Cause, Warning: op.Warning, Findings: op.Findings, Notes: op.notes})
}

// insertOperation stores op. The caller enqueues its first job, so the sweep leaves it alone for one lease.
func (s *Instances) insertOperation(ctx context.Context, op *operation, origins []EffectiveValue, in *input) error {
	sealedContent, contentErr := s.Keys.SealJSON(label(op.ID, "content"), op.content)
	sealedOrigins, originsErr := s.Keys.SealJSON(label(op.ID, "origins"), origins)
	sealedInput, inputErr := s.Keys.SealJSON(label(op.ID, "input"), in)
	sealedOutcome, outcomeErr := s.sealOutcome(op)
	if err := errors.Join(contentErr, originsErr, inputErr, outcomeErr); err != nil {
		return err
	}
	_, err := s.DB.Exec(ctx, `INSERT INTO operations (id, instance, kind, state, actor, overridden, skip_hooks, progress, revision, from_revision,
		content_sealed, origins_sealed, input_sealed, outcome_sealed, timeout_seconds, aborted, attempt, crashes, lease_until, due_at, created_at, finished_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, '', $8, $9, $10, $11, $12, $13, $14, FALSE, 0, 0, $15, $16, $17, $18)`,
		op.ID, op.instance, op.Kind, op.State, op.Actor, op.Overridden, op.skipHooks, op.revision, op.from,
		sealedContent, sealedOrigins, sealedInput, sealedOutcome, int64(op.timeout/time.Second), time.Unix(0, 0), db.Now().Add(s.Lease), op.CreatedAt, op.FinishedAt)
	return err
}
