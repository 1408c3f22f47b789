package instance

import (
	"context"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

// Records is the table of instances.
type Records struct {
	db         *db.DB
	operations OperationRecords
}

// ActionColumn is the SQL for an instance's Action. Only a pending status can have one, so most rows need no second look.
const ActionColumn = `CASE WHEN status IN ('deployed', 'failed', 'stopped') THEN ''
	ELSE coalesce((SELECT kind FROM operations WHERE id = instances.operation AND finished_at IS NULL AND state <> 'waiting'), '') END`

const selectRecords = `SELECT id, workspace, name, cluster, namespace, chart, version, digest, status, ` + ActionColumn + `, revision,
	operation, waited, CASE WHEN waited = '' THEN '' ELSE coalesce((SELECT kind FROM waits WHERE instance = instances.id), '') END,
	resume_to, lifetime_seconds, expires_at, created_at, updated_at, ` + readingColumn + ` FROM instances`

func scanRecord(row db.Row) (r Record, err error) {
	var reading Reading
	err = row.Scan(&r.ID, &r.Workspace, &r.Name, &r.Cluster, &r.Namespace, &r.Chart, &r.Version, &r.Digest, &r.Status, &r.Action, &r.Revision,
		&r.OperationID, &r.Waited, &r.Waiting, &r.ResumeTo, &r.LifetimeSeconds, &r.ExpiresAt, &r.CreatedAt, &r.UpdatedAt, db.JSON{V: &reading})
	r.show(reading, db.Now())
	return r, err
}

// Where returns the instances for which an SQL condition holds.
func (s Records) Where(ctx context.Context, condition string, args ...any) ([]Record, error) {
	return db.All(ctx, s.db, scanRecord, selectRecords+` WHERE `+condition, args...)
}

// Find gives fault.NotFound for an instance that does not exist.
func (s Records) Find(ctx context.Context, ref Ref) (Record, error) {
	r, err := scanRecord(s.db.Row(ctx, selectRecords+` WHERE workspace = $1 AND name = $2`, ref.Workspace, ref.Name))
	if db.IsMissing(err) {
		return r, ref.missing()
	}
	return r, err
}

// Of returns the instance of an operation.
func (s Records) Of(ctx context.Context, op *OperationRecord) (Record, error) {
	return scanRecord(s.db.Row(ctx, selectRecords+` WHERE id = $1`, op.Instance))
}

// Latest returns an instance with its latest operation.
func (s Records) Latest(ctx context.Context, ref Ref) (Record, *OperationRecord, error) {
	for {
		r, err := s.Find(ctx, ref)
		if err != nil {
			return r, nil, err
		}
		op, err := s.operations.Get(ctx, r.OperationID)
		// Between the two reads the operation may have ended, and an uninstall takes both rows with it.
		if db.IsMissing(err) || (err == nil && (r.Busy() && op.FinishedAt != nil || r.Waiting != "" && r.Waited == op.ID && op.State != Waiting)) {
			if again, _ := s.Find(ctx, ref); again.OperationID != r.OperationID || again.Action != r.Action || again.Waiting != r.Waiting {
				continue
			}
		}
		return r, op, err
	}
}

// Names lists a workspace's instances on one cluster, or on all if cluster is empty.
func (s Records) Names(ctx context.Context, workspace, cluster string) ([]string, error) {
	return db.All(ctx, s.db, db.Column[string], `SELECT name FROM instances WHERE workspace = $1 AND $2 IN ('', cluster) ORDER BY name`, workspace, cluster)
}

// Follow makes op the instance's latest operation, provided that r still is what is stored.
func (s Records) Follow(ctx context.Context, r *Record, op *OperationRecord) error {
	previous, waited := r.OperationID, r.Waited
	if r.Waiting == "" {
		r.Waited = ""
	}
	r.OperationID, r.Status, r.Action, r.UpdatedAt = op.ID, op.Status(), "", db.Now()
	r.StopReason = ""
	r.Chart, r.Version, r.Digest = op.Content.Chart, op.Content.Version, op.Content.Digest
	if op.FinishedAt == nil {
		r.Action = op.Kind
	}
	if r.ID == "" {
		r.ID, r.CreatedAt = db.NewID(), r.UpdatedAt
		op.Instance = r.ID
		return s.insert(ctx, r)
	}
	op.Instance = r.ID
	changed, err := s.db.Exec(ctx, `UPDATE instances SET operation = $3, status = $4, updated_at = $5, chart = $6, version = $7, digest = $8,
		revision = $9, resume_to = $10, waited = $12 WHERE id = $1 AND operation = $2 AND waited = $11`,
		r.ID, previous, r.OperationID, r.Status, r.UpdatedAt, r.Chart, r.Version, r.Digest, r.Revision, r.ResumeTo, waited, r.Waited)
	if err == nil && changed == 0 {
		return r.Changed()
	}
	return err
}

func (s Records) insert(ctx context.Context, r *Record) error {
	_, err := s.db.Exec(ctx, `INSERT INTO instances (id, workspace, name, cluster, namespace, chart, version, digest, status, revision,
		operation, resume_to, warned, created_at, updated_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 0, FALSE, $12, $12)`,
		r.ID, r.Workspace, r.Name, r.Cluster, r.Namespace, r.Chart, r.Version, r.Digest, r.Status, r.Revision, r.OperationID, r.CreatedAt)
	switch {
	case db.IsDuplicate(err):
		return r.Ref().Taken()
	case db.IsForeignKey(err):
		return fault.Conflict.Errorf("workspace %s is no longer bound to cluster %s", r.Workspace, r.Cluster)
	}
	return err
}

// Forget removes an instance from Berth without asking its cluster, which may be gone for good.
// A running worker loses its lease, and an adoption marks the revision that it leaves pending.
func (s Records) Forget(ctx context.Context, ref Ref) error {
	deleted, err := s.db.Exec(ctx, `DELETE FROM instances WHERE workspace = $1 AND name = $2`, ref.Workspace, ref.Name)
	if err == nil && deleted == 0 {
		return ref.missing()
	}
	return err
}
