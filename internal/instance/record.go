package instance

import (
	"context"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
)

// record is a row of instances.
type record struct {
	InstanceSummary
	id, operation   string
	resumeTo        int
	lifetimeSeconds int64
}

func (r record) ref() Ref { return Ref{Workspace: r.Workspace, Name: r.Name} }

// tenant names the binding, whose workers serve no other.
func (r record) tenant() string { return r.Workspace + "/" + r.Cluster }

const selectRecords = `SELECT id, workspace, name, cluster, namespace, chart, version, digest, status, revision,
	operation, resume_to, lifetime_seconds, expires_at, created_at, updated_at FROM instances`

func scanRecord(row db.Row) (r record, err error) {
	err = row.Scan(&r.id, &r.Workspace, &r.Name, &r.Cluster, &r.Namespace, &r.Chart, &r.Version, &r.Digest, &r.Status, &r.Revision,
		&r.operation, &r.resumeTo, &r.lifetimeSeconds, &r.ExpiresAt, &r.CreatedAt, &r.UpdatedAt)
	return r, err
}

func (s *Instances) find(ctx context.Context, ref Ref) (record, error) {
	r, err := scanRecord(s.DB.Row(ctx, selectRecords+` WHERE workspace = $1 AND name = $2`, ref.Workspace, ref.Name))
	if db.IsMissing(err) {
		return r, ref.missing()
	}
	return r, err
}

func (r Ref) missing() error {
	return fault.NotFound.Errorf("workspace %s has no instance %q", r.Workspace, r.Name)
}

func (r Ref) taken() error {
	return fault.Conflict.Fieldf("name", "workspace %s already has an instance named %s", r.Workspace, r.Name)
}

// follow makes op the instance's latest operation, provided that r still is what is stored. A record with no id is new.
func (s *Instances) follow(ctx context.Context, r *record, op *operation, status Status) error {
	previous := r.operation
	r.operation, r.Status, r.UpdatedAt = op.ID, status, db.Now()
	r.Chart, r.Version, r.Digest = op.content.Chart, op.content.Version, op.content.Digest
	if r.id == "" {
		return s.insertRecord(ctx, r)
	}
	changed, err := s.DB.Exec(ctx, `UPDATE instances SET operation = $3, status = $4, updated_at = $5, chart = $6, version = $7, digest = $8,
		revision = $9, resume_to = $10 WHERE id = $1 AND operation = $2`,
		r.id, previous, r.operation, r.Status, r.UpdatedAt, r.Chart, r.Version, r.Digest, r.Revision, r.resumeTo)
	if err == nil && changed == 0 {
		return fault.Conflict.Errorf("another request has just changed %s: look at it and try again", r.Name)
	}
	return err
}

func (s *Instances) insertRecord(ctx context.Context, r *record) error {
	r.id, r.CreatedAt = db.NewID(), r.UpdatedAt
	_, err := s.DB.Exec(ctx, `INSERT INTO instances (id, workspace, name, cluster, namespace, chart, version, digest, status, revision,
		operation, resume_to, warned, created_at, updated_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 0, FALSE, $12, $12)`,
		r.id, r.Workspace, r.Name, r.Cluster, r.Namespace, r.Chart, r.Version, r.Digest, r.Status, r.Revision, r.operation, r.CreatedAt)
	switch {
	case db.IsDuplicate(err):
		return r.ref().taken()
	case db.IsForeignKey(err):
		return fault.Conflict.Errorf("workspace %s is no longer bound to cluster %s", r.Workspace, r.Cluster)
	}
	return err
}

// List returns a page of a workspace's instances, by name.
func (s *Instances) List(ctx context.Context, workspace string, filter Filter, page db.Page) (db.List[InstanceSummary], error) {
	summary := func(row db.Row) (InstanceSummary, error) {
		r, err := scanRecord(row)
		return r.InstanceSummary, err
	}
	// replace finds a substring on both databases, and unlike LIKE gives no character a meaning.
	items, err := db.All(ctx, s.DB, summary, selectRecords+` WHERE workspace = $1 AND name > $2 AND $3 IN ('', cluster) AND $4 IN ('', status)
		AND ($5 = '' OR replace(name, lower($5), '') <> name) AND ($7 OR (expires_at < $8 AND status <> $9)) ORDER BY name LIMIT $6`,
		workspace, page.After, filter.Cluster, filter.Status, filter.Search, page.Fetch(), filter.ExpiresBefore.IsZero(), filter.ExpiresBefore, Stopped)
	return db.Cut(page, items, func(i InstanceSummary) string { return i.Name }), err
}

// Names lists a workspace's instances on one cluster, or on all if cluster is empty.
func (s *Instances) Names(ctx context.Context, workspace, cluster string) ([]string, error) {
	return db.All(ctx, s.DB, db.Column[string], `SELECT name FROM instances WHERE workspace = $1 AND $2 IN ('', cluster) ORDER BY name`, workspace, cluster)
}
