package hold

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// InFlight reads, for one request, what the operations of other releases hold of a cluster. Each read includes the holds that have
// come since the request began. It also includes those that have ended since, because the request's snapshot may not show their work.
type InFlight struct {
	db                 *db.DB
	Cluster            string
	namespace, release string
	// turn is the cluster's when the request began.
	turn int64
}

// Others must be called before the cluster is read.
func (s Holds) Others(ctx context.Context, r instance.Record) (_ *InFlight, err error) {
	f := &InFlight{db: s.DB, Cluster: r.Cluster, namespace: r.Namespace, release: r.Name}
	f.turn, err = f.readTurn(ctx, "turn")
	return f, err
}

func (f *InFlight) readTurn(ctx context.Context, column string) (int64, error) {
	return db.Column[int64](f.db.Row(ctx, `SELECT coalesce(max(`+column+`), 0) FROM hold_turns WHERE cluster = $1`, f.Cluster))
}

// Turn changes whenever a hold comes or ends.
func (f *InFlight) Turn() int64 { return f.turn }

// HasNewcomers reports whether any hold has come since the request began.
func (f *InFlight) HasNewcomers(ctx context.Context) (bool, error) {
	newest, err := f.readTurn(ctx, "newest")
	return newest > f.turn, err
}

// counted is the condition on the holds h that a request counts.
const counted = ` WHERE h.cluster = $1 AND NOT (h.namespace = $2 AND h.release_name = $3) AND (h.released IS NULL OR h.released > $4)`

// scan runs a query with the parameters of counted, and calls use after it has read each row into cells.
func (f *InFlight) scan(ctx context.Context, query string, use func(), cells ...any) error {
	_, err := db.All(ctx, f.db, func(row db.Row) (done struct{}, err error) {
		if err = row.Scan(cells...); err == nil {
			use()
		}
		return done, err
	}, query, f.Cluster, f.namespace, f.release, f.turn)
	return err
}

// Totals adds up the holds: of the nodes, and of the request's namespace's quotas.
func (f *InFlight) Totals(ctx context.Context) (held.Totals, error) {
	totals := held.Totals{Quota: held.Quota{}, Nodes: map[string]held.Amounts{}}
	var place, resource string
	var amount, waited int64
	err := f.scan(ctx, `SELECT q.quota, q.resource, CAST(sum(q.amount) AS BIGINT) FROM holds h JOIN held_quotas q ON q.operation = h.operation`+
		counted+` AND h.namespace = $2 GROUP BY q.quota, q.resource`, func() {
		totals.Quota[held.QuotaKey{Quota: place, Resource: corev1.ResourceName(resource)}] = amount
	}, &place, &resource, &amount)
	if err != nil {
		return totals, err
	}
	err = f.scan(ctx, `SELECT n.node, n.resource, CAST(sum(n.amount) AS BIGINT), max(CASE WHEN h.waited THEN 1 ELSE 0 END)
		FROM holds h JOIN held_nodes n ON n.operation = h.operation`+counted+` AND n.node <> '' GROUP BY n.node, n.resource`, func() {
		if totals.Nodes[place] == nil {
			totals.Nodes[place] = held.Amounts{}
		}
		totals.Nodes[place][corev1.ResourceName(resource)], totals.Waited = amount, totals.Waited || waited > 0
	}, &place, &resource, &amount, &waited)
	return totals, err
}

// Hosts lists those that other namespaces hold: all, and those that have come since the request began.
func (f *InFlight) Hosts(ctx context.Context) (all, newcomers []string, err error) {
	var host string
	var turn int64
	err = f.scan(ctx, `SELECT t.host, max(h.turn) FROM holds h JOIN held_hosts t ON t.operation = h.operation`+counted+` AND h.namespace <> $2 GROUP BY t.host`, func() {
		if all = append(all, host); turn > f.turn {
			newcomers = append(newcomers, host)
		}
	}, &host, &turn)
	return all, newcomers, err
}
