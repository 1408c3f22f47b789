package server

import (
	"context"
	"sync"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/admit"
	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/expiry"
	"github.com/berth-sh/berth/internal/health"
	"github.com/berth-sh/berth/internal/helmsync"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/idle"
	"github.com/berth-sh/berth/internal/inspect"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/jobs"
	"github.com/berth-sh/berth/internal/line"
	"github.com/berth-sh/berth/internal/notify"
	"github.com/berth-sh/berth/internal/operation"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/secret"
)

// Instances are the parts that take a request for an instance to its cluster, and the cluster's state back.
type Instances struct {
	admit.Admission
	Records    instance.Records
	Views      instance.Views
	Caches     *clustercache.Caches
	Expiry     *expiry.Expiry
	Health     *health.Tracker
	Helm       *helmsync.Follower
	Idle       *idle.Monitor
	Inspector  *inspect.Inspector
	Lines      *line.Lines
	Notifier   *notify.Notifier
	beside     *helmsync.Watcher
	operations *operation.Queue
	jobs       *jobs.Queue
	renders    *render.Sessions
	releases   *release.Runner
}

const warmRenderers = 32

func wireInstances(s Services, keys *secret.Keyring, config Config) (_ *Instances, err error) {
	store, holds, turns := instance.NewStore(s.DB, keys), hold.Holds{DB: s.DB}, admit.NewTurns(s.Memory)
	locator := access.Locator{Clusters: s.Clusters, Descriptions: s.Descriptions, Workspaces: s.Workspaces}
	i := &Instances{
		Records: store.Instances, Views: instance.Views{Store: store}, Caches: clustercache.New(s.Clusters),
		Inspector: &inspect.Inspector{Store: store, Access: locator, Catalog: s.Catalog, Turn: turns.Enter},
		renders:   render.NewSessions(warmRenderers, s.Memory), releases: release.NewRunner(s.Memory),
	}
	if i.jobs, err = jobs.New(s.DB, s.Log); err != nil {
		return nil, err
	}
	i.Notifier = notify.New(s.DB, keys, i.jobs, s.Log)
	i.Health = health.New(health.Config{Store: store, Log: s.Log, Access: locator, Caches: i.Caches, Notifier: i.Notifier})
	i.Inspector.Interruption = i.Health.Interruption
	i.Helm = &helmsync.Follower{Store: store, Views: i.Views, Access: locator, Catalog: s.Catalog, Releases: i.releases}
	i.beside = helmsync.NewWatcher(i.Helm, i.Health, i.jobs, s.Log)
	i.operations = operation.New(operation.Config{
		Store: store, Log: s.Log, Audit: s.Audit, Access: locator, Caches: i.Caches, Holds: holds, Inspector: i.Inspector, Jobs: i.jobs,
		Memory: s.Memory, Metrics: s.Metrics, Notifier: i.Notifier, Releases: i.releases, Lease: config.Lease, Workers: config.Workers,
	})
	i.Lines = line.New(line.Config{
		Store: store, Log: s.Log, Caches: i.Caches, Health: i.Health, Holds: holds, Keys: keys, Members: s.Members, Metrics: s.Metrics, Queue: i.operations, Users: s.Users,
	})
	i.Admission = admit.New(admit.Config{
		Store: store, Views: i.Views, Access: locator, Caches: i.Caches, Catalog: s.Catalog, Health: i.Health, Helm: i.Helm, Holds: holds, Keys: keys,
		Jobs: i.jobs, Lines: i.Lines, Metrics: s.Metrics, Queue: i.operations, Renders: i.renders, Turns: turns, CheckTime: config.CheckTime, Images: config.Images,
	})
	i.Idle = idle.New(idle.Config{
		Store: store, Views: i.Views, Log: s.Log, Audit: s.Audit, Caches: i.Caches, Health: i.Health, Notifier: i.Notifier, Sources: s.Prometheus, Stops: i.Stops, Workspaces: s.Workspaces,
	})
	i.Expiry = expiry.New(expiry.Config{
		Store: store, Views: i.Views, Log: s.Log, Audit: s.Audit, Jobs: i.jobs, Notifier: i.Notifier, Queue: i.operations, Stops: i.Stops, Workspaces: s.Workspaces,
	})
	return i, nil
}

// run does the background work until ctx ends.
func (i *Instances) run(ctx context.Context) error {
	defer i.renders.Close()
	defer i.releases.Close()
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { i.Caches.Run(ctx) })
	running.Go(func() { i.Health.Run(ctx) })
	running.Go(func() { i.operations.Run(ctx) })
	running.Go(func() { i.beside.Run(ctx) })
	running.Go(func() { i.Lines.Run(ctx, i.Waiters.Retry) })
	running.Go(func() {
		i.Health.Subscribe(ctx, health.Everything, func(change health.Change) {
			i.operations.Changed(operation.Release{Cluster: change.Cluster, Namespace: change.Namespace, Name: change.Release})
		})
	})
	return i.jobs.Run(ctx)
}
