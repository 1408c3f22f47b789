// Package idle records how much each instance uses the GPUs that it holds, and stops those that leave them idle for too long.
//
// One replica at a time reads a cluster and stores the result, which is all that any answer shows. Whatever changes that
// result, announces, keeps or stops does so under the cluster's lock.
package idle

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/admit"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/gpuuse"
	"github.com/berth-sh/berth/internal/health"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/notify"
	"github.com/berth-sh/berth/internal/workspace"
)

const (
	// Tick is how often Visit wants to be called.
	Tick = time.Second
	// A cluster is read every longestPeriod, ten times within its shortest limit, and soon after an instance has changed.
	longestPeriod = 15 * time.Second
	afterChange   = 3 * time.Second
)

// Config is what a Monitor stands on.
type Config struct {
	instance.Store
	Views      instance.Views
	Log        *slog.Logger
	Audit      *audit.Log
	Caches     *clustercache.Caches
	Health     *health.Tracker
	Notifier   *notify.Notifier
	Sources    *gpuuse.Sources
	Stops      *admit.Stops
	Workspaces *workspace.Workspaces
}

// Monitor reads the use of GPUs, and acts on idle limits.
type Monitor struct {
	Config
	// failing has the clusters whose Prometheus has been logged as failing.
	failing sync.Map
}

// New starts nothing.
func New(config Config) *Monitor { return &Monitor{Config: config} }

// Visit reads a cluster if that is due, and stops the instances whose grace has passed. Every replica may call it.
func (m *Monitor) Visit(ctx context.Context, cluster string) error {
	if taken, err := m.takeTurn(ctx, cluster); !taken {
		return err
	}
	due, err := m.read(ctx, cluster)
	if len(due) == 0 || err != nil {
		return err
	}
	return m.stop(ctx, cluster, due)
}

func (m *Monitor) takeTurn(ctx context.Context, cluster string) (bool, error) {
	// A replica that cannot see the cluster leaves the turn to one that can.
	if _, current := m.Health.Pods(cluster, ""); !current {
		return false, nil
	}
	last, err := m.Sources.LastTurn(ctx, cluster)
	if err != nil {
		return false, err
	}
	period, err := m.period(ctx, cluster, last)
	if err != nil || time.Since(last).Abs() < period {
		return false, err
	}
	return m.Sources.TakeTurn(ctx, cluster, last)
}

func (m *Monitor) period(ctx context.Context, cluster string, last time.Time) (time.Duration, error) {
	limits, err := m.Workspaces.IdleLimitsOn(ctx, cluster)
	if err != nil {
		return 0, err
	}
	period := longestPeriod
	for _, limit := range limits {
		period = min(period, limit/10)
	}
	changed, err := db.Column[bool](m.DB.Row(ctx, `SELECT EXISTS (SELECT 1 FROM instances WHERE updated_at > $1 AND cluster = $2)`, last, cluster))
	if changed {
		period = min(period, afterChange)
	}
	return period, err
}

func (m *Monitor) locked(ctx context.Context, cluster string, do func(context.Context) error) error {
	return m.DB.Locked(ctx, "gpu use/"+cluster, do)
}
