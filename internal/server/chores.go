package server

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/idle"
)

// chore is done for each cluster, again and again. Every replica does it, so it must be safe to do twice.
type chore struct {
	what  string
	every time.Duration
	do    func(ctx context.Context, cluster string) error
}

func (s *Server) chores() []chore {
	return []chore{
		{"probe the cluster", time.Minute, func(ctx context.Context, cluster string) error {
			_, err := s.Clusters.Probe(ctx, cluster)
			return err
		}},
		{"see whether the cluster answers", 10 * time.Second, func(ctx context.Context, cluster string) error {
			_, err := s.Clusters.Ping(ctx, cluster)
			return err
		}},
		{"repair the bindings", time.Minute, s.Workspaces.Repair},
		{"read the use of GPUs", idle.Tick, s.Instances.Idle.Visit},
		{"follow Services and routes", time.Second, s.Workspaces.Follow},
		{"keep the queues of the cohort", time.Second, s.Workspaces.FollowCohort},
		{"sample the use of CPUs and GPUs", time.Minute, s.Usage.Sample},
		{"count the accelerators", countEvery, s.countAccelerators},
	}
}

// repeat passes over a cluster that is still busy with the last round, so that a slow one holds up no other.
func (s *Server) repeat(ctx context.Context, c chore) {
	var busy sync.Map
	var running sync.WaitGroup
	defer running.Wait()
	warn := func(cluster string, err error) {
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("could not "+c.what, "cluster", cluster, "error", err)
		}
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		names, err := s.Clusters.Names(ctx)
		if warn("", err); err != nil {
			// A database that is down is reported once a minute.
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute - c.every):
			}
		}
		for _, name := range names {
			if _, taken := busy.LoadOrStore(name, true); !taken {
				running.Go(func() {
					defer busy.Delete(name)
					warn(name, c.do(ctx, name))
				})
			}
		}
	}, c.every)
}
