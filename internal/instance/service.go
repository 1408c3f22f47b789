package instance

import (
	"cmp"
	"database/sql"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/riverqueue/river"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/descriptions"
	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/secret"
	"github.com/berth-sh/berth/internal/workspace"
)

// Config is what instances stand on.
type Config struct {
	Log          *slog.Logger
	DB           *db.DB
	Keys         *secret.Keyring
	Audit        *audit.Log
	Clusters     *cluster.Clusters
	Catalog      *catalog.Catalog
	Descriptions *descriptions.Store
	Workspaces   *workspace.Workspaces
	Metrics      prometheus.Registerer
	Memory       *memory.Budget

	// Lease is how long a silent replica keeps its operations; 15 seconds by default. More delays recovery
	// from a crash. Less interrupts work when the database is slow, and replicas' clocks must agree to a third of it.
	Lease time.Duration
	// Workers is the number of operations that this replica runs at once on each cluster; 32 by default.
	// Each is a process, and lasts until its workloads are ready, so one workspace gets at most half of them.
	Workers int
}

// Instances holds every workspace's instances. Operations wait in the queue until Run is called.
type Instances struct {
	Config
	queue     *river.Client[*sql.Tx]
	renderers *render.Sessions
	workers   *release.Runner
	watchers  watchers
	metrics   metrics
	limits    checkLimits
	// slots bounds the workers of each cluster, and bindingSlots those of each workspace there.
	slots, bindingSlots *gates
	// admission lets one request at a time take a share of a cluster.
	admission *gates
}

// New prepares the instances and their queue.
func New(config Config) (_ *Instances, err error) {
	config.Lease, config.Workers = cmp.Or(config.Lease, 15*time.Second), cmp.Or(config.Workers, 32)
	s := &Instances{
		Config:       config,
		renderers:    render.NewSessions(warmRenderers, config.Memory),
		workers:      release.NewRunner(config.Memory),
		watchers:     watchers{byCluster: map[string]watcher{}},
		metrics:      newMetrics(config.Metrics),
		limits:       checkLimits{running: newGates(checksAtOnce)},
		slots:        newGates(config.Workers),
		bindingSlots: newGates((config.Workers + 1) / 2),
		admission:    newGates(1),
	}
	s.queue, err = s.newQueue()
	return s, err
}
