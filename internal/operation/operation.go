// Package operation carries accepted operations to a final state. Each is one job in River, which queues it, retries it
// and lets it snooze. An attempt that runs a worker also holds a lease, since River has neither heartbeats nor fencing.
package operation

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/inspect"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/jobs"
	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/notify"
	"github.com/berth-sh/berth/internal/release"
)

// Config is what operations stand on.
type Config struct {
	instance.Store
	Log       *slog.Logger
	Audit     *audit.Log
	Access    access.Locator
	Caches    *clustercache.Caches
	Holds     hold.Holds
	Inspector *inspect.Inspector
	Jobs      *jobs.Queue
	Memory    *memory.Budget
	Metrics   prometheus.Registerer
	Notifier  *notify.Notifier
	Releases  *release.Runner
	// Lease is how long a silent replica keeps its operations; 15 seconds by default. More delays recovery
	// from a crash. Less interrupts work when the database is slow, and replicas' clocks must agree to a third of it.
	Lease time.Duration
	// Workers is the number of operations that this replica works on at once for each cluster; 32 by default.
	// Each may be a process. One that only waits is not among them.
	Workers int
}

// New registers the job that runs operations. They wait until both the queue and config.Jobs run.
func New(config Config) *Queue {
	config.Lease, config.Workers = cmp.Or(config.Lease, 15*time.Second), cmp.Or(config.Workers, 32)
	w := &worker{Config: config, metrics: newMetrics(config.Metrics)}
	jobs.Register(config.Jobs, w)
	return &Queue{worker: w, dispatcher: newDispatcher(config)}
}
