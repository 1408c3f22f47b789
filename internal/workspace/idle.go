package workspace

import (
	"context"
	"strings"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/wording"
)

const (
	minIdleLimit = 10 * time.Second
	maxIdleGrace = time.Hour
)

// IdleGrace is the time from the announcement of an idle instance to its stop.
func IdleGrace(limit time.Duration) time.Duration { return min(limit, maxIdleGrace) }

func (s WorkspaceSettings) validateIdleLimit() error {
	if limit := seconds(s.IdleLimitSeconds); limit > 0 && limit < minIdleLimit {
		return fault.Invalid.Fieldf("idleLimitSeconds", "an idle limit is at least %s, or 0 for none", wording.Duration(minIdleLimit))
	}
	return nil
}

// IdleLimitsOn has the limit of each workspace that is bound to a cluster and has one.
func (w *Workspaces) IdleLimitsOn(ctx context.Context, cluster string) (map[string]time.Duration, error) {
	limits := map[string]time.Duration{}
	_, err := db.All(ctx, w.db, func(row db.Row) (name string, err error) {
		var limit int64
		err = row.Scan(&name, &limit)
		limits[name] = seconds(limit)
		return name, err
	}, `SELECT w.name, w.idle_limit_seconds FROM workspaces w JOIN bindings b ON b.workspace = w.name WHERE b.cluster = $1 AND w.idle_limit_seconds > 0`, cluster)
	return limits, err
}

// explainIdleLimit adds what follows from a workspace's limit.
func (w *Workspaces) explainIdleLimit(ctx context.Context, found *Workspace) error {
	if found.IdleLimitSeconds == 0 {
		return nil
	}
	found.IdleGraceSeconds = int64(IdleGrace(seconds(found.IdleLimitSeconds)).Seconds())
	unmeasured, err := db.All(ctx, w.db, db.Column[string],
		`SELECT cluster FROM bindings WHERE workspace = $1 AND cluster NOT IN (SELECT cluster FROM cluster_prometheus) ORDER BY cluster`, found.Name)
	if len(unmeasured) > 0 {
		found.IdleWarning = "the idle limit stops nothing on cluster " + strings.Join(unmeasured, " or ") + " until an admin names a Prometheus for it"
	}
	return err
}
