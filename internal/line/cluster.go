package line

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	clusters "github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/room"
)

// maxExpiries is how many of a cluster's next expiries a forecast looks at.
const maxExpiries = 200

// cluster reads one line, and the room that it waits for.
type cluster struct {
	lines *Lines
	name  string
	// lastRoll and lastSight spare work, and serve while the cluster is away.
	lastRoll  atomic.Pointer[roll]
	lastSight atomic.Pointer[sight]
	// forecasting lets one reader at a time make or take the forecast.
	forecasting  chan struct{}
	lastForecast forecast
}

// sight is a cluster's room at one moment.
type sight struct {
	room.Cluster
	// turn is that of the holds.
	turn int64
}

func (c *cluster) roll(ctx context.Context) (*roll, error) {
	current, err := c.lines.Table.roll(ctx, c.name, c.lastRoll.Load())
	if err == nil {
		c.lastRoll.Store(current)
	}
	return current, err
}

// look comes after roll, and reads the holds before the pods. So what moves on meanwhile may count twice, but is never missed.
func (c *cluster) look(ctx context.Context) (*sight, error) {
	flight, err := c.lines.Holds.Others(ctx, instance.Record{InstanceSummary: instance.InstanceSummary{Cluster: c.name}})
	if err != nil {
		return nil, err
	}
	s := &sight{turn: flight.Turn()}
	if err := s.readHolds(ctx, flight, c.lastSight.Load()); err != nil {
		return nil, err
	}
	if s.Snapshot, err = c.lines.Caches.State(ctx, c.name); err != nil {
		return nil, err
	}
	if s.Quotas, err = c.quotas(ctx); err != nil {
		return nil, err
	}
	c.lastSight.Store(s)
	return s, nil
}

// readHolds does not go by the turn while there are holds, since one also ends with an instance that is forgotten.
func (s *sight) readHolds(ctx context.Context, flight *hold.InFlight, last *sight) (err error) {
	if last == nil || last.turn != s.turn || len(last.InFlight) > 0 {
		s.InFlight, err = flight.Each(ctx)
	}
	return err
}

// same is true if no node, pod, quota or hold has changed.
func (s *sight) same(other *sight) bool {
	return other != nil && s.turn == other.turn && len(s.InFlight) == len(other.InFlight) &&
		slices.Equal(s.Snapshot.Nodes(), other.Snapshot.Nodes()) && maps.EqualFunc(s.Quotas, other.Quotas, slices.Equal)
}

func (c *cluster) quotas(ctx context.Context) (room.Quotas, error) {
	watcher, err := c.lines.Caches.Watcher(ctx, c.name)
	if err != nil {
		return nil, err
	}
	all, err := watcher.Quotas(ctx)
	slices.SortFunc(all, func(a, b *corev1.ResourceQuota) int { return strings.Compare(a.Name, b.Name) })
	quotas := room.Quotas{}
	for _, quota := range all {
		quotas[quota.Namespace] = append(quotas[quota.Namespace], quota)
	}
	return quotas, clusters.Failure(c.name, err)
}

func (c *cluster) expiries(ctx context.Context) (all []room.Expiry, _ error) {
	records, err := c.lines.Instances.Where(ctx, `cluster = $1 AND expires_at IS NOT NULL AND `+instance.MayExpire+` ORDER BY expires_at LIMIT $2`, c.name, maxExpiries)
	for _, r := range records {
		all = append(all, room.Expiry{Namespace: r.Namespace, Release: r.Name, At: *r.ExpiresAt, Pods: c.lines.Health.PodNames(r.Cluster, r.Namespace, r.Name)})
	}
	return all, err
}
