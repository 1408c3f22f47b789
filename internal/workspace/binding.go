package workspace

import (
	"cmp"
	"context"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/cohort"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
)

// Binding is a workspace's place on one cluster.
type Binding struct {
	Workspace string `json:"workspace"`
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Adopted   bool   `json:"adopted" doc:"The namespace was there before, and Berth never deletes it"`
	Policy
	Problem string `json:"problem,omitempty" doc:"Why the cluster could not be read, or made to match"`
	etag.Version

	Queue *cohort.QueueStanding `json:"queue,omitempty" doc:"Present while any binding on the cluster has a guarantee"`

	UnreachableSince *time.Time `json:"unreachableSince,omitempty" doc:"When the cluster stopped answering. If it is gone for good, the binding can be removed with abandon"`

	// Lifetime and MaxLifetime are the workspace's. Zero means none.
	Lifetime    time.Duration `json:"-"`
	MaxLifetime time.Duration `json:"-"`

	id, namespaceUID string
	updatedAt        time.Time
}

// Binding returns a workspace's binding on a cluster, or its only one if cluster is empty. It asks only the database.
func (w *Workspaces) Binding(ctx context.Context, workspace, cluster string) (Binding, error) {
	found, err := w.bindings(ctx, `b.workspace = $1 AND $2 IN ('', b.cluster)`, workspace, cluster)
	switch {
	case err != nil:
		return Binding{}, err
	case len(found) == 1:
		return found[0], nil
	case cluster != "":
		return Binding{}, fault.NotFound.Fieldf("cluster", "workspace %s is not bound to cluster %q", workspace, cluster)
	case len(found) == 0:
		return Binding{}, fault.Invalid.Fieldf("cluster", "workspace %s is not bound to a cluster yet: an admin must do that", workspace)
	}
	names := make([]string, len(found))
	for i, binding := range found {
		names[i] = binding.Cluster
	}
	return Binding{}, fault.Invalid.Fieldf("cluster", "workspace %s is bound to several clusters: choose from %s", workspace, strings.Join(names, ", "))
}

// BindingsOn returns every workspace's binding on a cluster.
func (w *Workspaces) BindingsOn(ctx context.Context, cluster string) ([]Binding, error) {
	return w.bindings(ctx, `b.cluster = $1`, cluster)
}

func (w *Workspaces) bindings(ctx context.Context, condition string, args ...any) ([]Binding, error) {
	scan := func(row db.Row) (b Binding, err error) {
		var lifetime, maxLifetime int64
		var outage string
		err = row.Scan(&b.Workspace, &b.Cluster, &b.id, &b.Namespace, &b.namespaceUID, &b.Adopted, db.JSON{V: &b.Policy}, &b.Problem, &b.updatedAt, &b.ETag,
			&lifetime, &maxLifetime, &b.UnreachableSince, &outage, db.JSON{V: &b.Queue})
		b.Lifetime, b.MaxLifetime, b.Isolated = seconds(lifetime), seconds(maxLifetime), new(b.IsIsolated())
		if b.UnreachableSince != nil {
			b.Problem = cluster.Outage(b.Cluster, *b.UnreachableSince, outage)
		}
		return b, err
	}
	return db.All(ctx, w.db, scan, `SELECT b.workspace, b.cluster, b.id, b.namespace, b.namespace_uid, b.adopted, b.policy, b.problem, b.updated_at, b.etag,
		w.lifetime_seconds, w.max_lifetime_seconds, c.unreachable_since, c.problem, b.queue
		FROM bindings b JOIN workspaces w ON w.name = b.workspace JOIN clusters c ON c.name = b.cluster
		WHERE `+condition+` ORDER BY b.cluster, b.workspace`, args...)
}

// Meets is an error unless the condition holds for the binding.
func (b Binding) Meets(when etag.Condition) error {
	return when.Check("the binding of workspace "+b.Workspace+" to cluster "+b.Cluster, b.ETag)
}

// ifBinding runs write if the condition holds for what is stored in b's place, which nobody else can change meanwhile.
func (w *Workspaces) ifBinding(ctx context.Context, b Binding, when etag.Condition, write func(context.Context) error) error {
	return w.db.Locked(ctx, "binding "+b.Workspace+"/"+b.Cluster, func(ctx context.Context) error {
		b.ETag = ""
		err := w.db.Row(ctx, `SELECT etag FROM bindings WHERE workspace = $1 AND cluster = $2`, b.Workspace, b.Cluster).Scan(&b.ETag)
		if err != nil && !db.IsMissing(err) {
			return err
		}
		if err := b.Meets(when); err != nil {
			return err
		}
		return write(ctx)
	})
}

// saveWithin is save for a cluster that has these cards, or nil if they were not counted. Two admins cannot both get the last ones.
func (w *Workspaces) saveWithin(ctx context.Context, b Binding, cards cohort.Counts, when etag.Condition) error {
	if len(b.Guaranteed) == 0 {
		return w.save(ctx, b, when)
	}
	return w.db.Locked(ctx, guaranteesLock(b.Cluster), func(ctx context.Context) error {
		all, err := w.BindingsOn(ctx, b.Cluster)
		if err != nil {
			return err
		}
		before, others := b.among(all)
		if err := w.save(ctx, b, when); err != nil {
			return err
		}
		if cards == nil && len(b.raised(before)) > 0 {
			return fault.Conflict.Errorf("another request has changed the guarantee of workspace %s meanwhile: try again", b.Workspace)
		}
		return cmp.Or(b.checkCards(before, others, cards), w.keepCohort(ctx, b.Cluster, db.NewID()))
	})
}

// save writes a binding, unless another request has meanwhile made a different one in its place.
func (w *Workspaces) save(ctx context.Context, b Binding, when etag.Condition) error {
	return w.ifBinding(ctx, b, when, func(ctx context.Context) error {
		stored, err := w.Binding(ctx, b.Workspace, b.Cluster)
		if err == nil {
			b.noteChanges(ctx, stored.Policy)
		} else if fault.KindOf(err) != fault.NotFound {
			return err
		}
		// Whoever agreed to delete the workspace before it had this binding did not agree to lose it.
		if _, err := w.db.Exec(ctx, `UPDATE workspaces SET etag = $3 WHERE name = $1
			AND NOT EXISTS (SELECT 1 FROM bindings WHERE workspace = $1 AND cluster = $2)`, b.Workspace, b.Cluster, etag.New()); err != nil {
			return err
		}
		saved, err := w.db.Exec(ctx, `INSERT INTO bindings (workspace, cluster, id, namespace, namespace_uid, adopted, policy, problem, updated_at, etag)
			VALUES ($1, $2, $3, $4, $5, $6, $7, '', $8, $9) ON CONFLICT (workspace, cluster) DO UPDATE
			SET namespace_uid = excluded.namespace_uid, adopted = excluded.adopted, policy = excluded.policy, updated_at = excluded.updated_at, etag = excluded.etag
			WHERE bindings.id = excluded.id`,
			b.Workspace, b.Cluster, b.id, b.Namespace, b.namespaceUID, b.Adopted, db.JSON{V: b.Policy}, db.Now(), b.ETag)
		switch {
		case db.IsDuplicate(err):
			return namespaceTaken(b.Namespace)
		case err == nil && saved == 0:
			return fault.Conflict.Errorf("another request is binding workspace %s to cluster %s: try again", b.Workspace, b.Cluster)
		}
		return err
	})
}

// admin is a client with Berth's own credential.
func (w *Workspaces) admin(ctx context.Context, cluster string) (kubernetes.Interface, error) {
	config, err := w.clusters.Reachable(ctx, cluster)
	if err != nil {
		return nil, err
	}
	config.Timeout = 15 * time.Second
	return kube.NewClients(config)
}
