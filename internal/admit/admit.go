// Package admit checks requests for instances, and accepts those that would run. One transaction stores
// the operation, what it holds of its cluster, and its job.
package admit

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/check/image"
	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/health"
	"github.com/berth-sh/berth/internal/helmsync"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/jobs"
	"github.com/berth-sh/berth/internal/line"
	"github.com/berth-sh/berth/internal/operation"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/secret"
)

// Config is what admission stands on.
type Config struct {
	instance.Store
	Views   instance.Views
	Access  access.Locator
	Caches  *clustercache.Caches
	Catalog *catalog.Catalog
	Health  *health.Tracker
	Helm    *helmsync.Follower
	Holds   hold.Holds
	Images  *image.Registries
	Keys    *secret.Keyring
	Jobs    *jobs.Queue
	Lines   *line.Lines
	Metrics prometheus.Registerer
	Queue   *operation.Queue
	Renders *render.Sessions
	Turns   *Turns
	// CheckTime bounds one check; two minutes by default.
	CheckTime time.Duration
}

// Admission has a part for each family of requests.
type Admission struct {
	Checker     *Checker
	Deployments *Deployments
	Stops       *Stops
	Removals    *Removals
	Presets     *Presets
	Waiters     *Waiters
}

// New returns the parts, which share their limits and their turns at each cluster.
func New(config Config) Admission {
	config.CheckTime = cmp.Or(config.CheckTime, 2*time.Minute)
	checker := &Checker{Config: config, durations: promauto.With(config.Metrics).NewHistogramVec(
		prometheus.HistogramOpts{Name: "berth_check_duration_seconds", Help: "Time taken by checks."}, []string{"verdict"})}
	keys := requestKeys{db: config.DB, keyring: config.Keys}
	jobs.Every[tidyJob](config.Jobs, time.Minute, func(ctx context.Context) error { return errors.Join(keys.tidy(ctx), config.Holds.Tidy(ctx)) })
	shared := &acceptor{Config: config, checker: checker, keys: keys, admission: newGates(1)}
	return Admission{Checker: checker, Deployments: &Deployments{shared}, Stops: &Stops{shared}, Removals: &Removals{shared}, Presets: &Presets{config}, Waiters: &Waiters{shared}}
}

type tidyJob struct{}

func (tidyJob) Kind() string { return "tidy" }
