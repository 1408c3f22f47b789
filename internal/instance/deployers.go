package instance

import (
	"context"

	"github.com/berth-sh/berth/internal/db"
)

// Deployer is the person who made an instance run as it does.
type Deployer struct{ Namespace, Instance, Actor string }

// Deployers has one for each instance on a cluster: the actor of the install, upgrade, rollback or resume that is running, or else of the last
// that succeeded. After a failure the earlier pods are mostly still there, so one that failed counts only if none succeeded.
func (s Records) Deployers(ctx context.Context, cluster string) ([]Deployer, error) {
	return db.All(ctx, s.db, func(row db.Row) (d Deployer, err error) {
		err = row.Scan(&d.Namespace, &d.Instance, &d.Actor)
		return d, err
	}, `SELECT namespace, name, coalesce((SELECT actor FROM operations WHERE instance = i.id AND kind NOT IN ($2, $3) AND state IN ($4, $5, $6)
		ORDER BY state = $4 DESC, state = $5 DESC, finished_at DESC, revision DESC LIMIT 1), '') FROM instances i WHERE cluster = $1`,
		cluster, Stop, Uninstall, Running, Succeeded, Unsuccessful)
}
