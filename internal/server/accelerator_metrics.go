package server

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/capacity"
)

const (
	countEvery = 10 * time.Second
	// countLifetime is how long a cluster's figures outlast its removal.
	countLifetime = time.Minute
)

// The labels name no cluster or workspace, since anyone may scrape.
var (
	acceleratorsTotal      = prometheus.NewDesc("berth_accelerators", "Cards that the clusters with workspaces have.", []string{"resource"}, nil)
	acceleratorsHeld       = prometheus.NewDesc("berth_accelerators_held", "Cards that workspaces hold. A share of a card is a fraction.", []string{"resource"}, nil)
	acceleratorsWaiting    = prometheus.NewDesc("berth_accelerators_waiting", "Cards that workspaces wait for, in Berth's line or in a queue of Kueue.", []string{"resource", "in"}, nil)
	acceleratorsIdle       = prometheus.NewDesc("berth_accelerators_idle", "Held cards that were measured and found unused. Absent where none is measured.", []string{"resource"}, nil)
	acceleratorsUnmeasured = prometheus.NewDesc("berth_accelerators_unmeasured", "Held cards whose use is not known.", []string{"resource"}, nil)
	clustersUncounted      = prometheus.NewDesc("berth_accelerators_uncounted_clusters", "Clusters that cannot be read now, whose cards are in none of the other figures.", nil, nil)
)

// cardCount is what the metrics say of one resource.
type cardCount struct{ total, held, unmeasured, idle, inLine, inQueues float64 }

// cardCounts keeps each cluster's latest figures, so that a scrape asks neither a cluster nor the database.
type cardCounts struct {
	mu        sync.Mutex
	byCluster map[string]clusterCount
}

type clusterCount struct {
	at time.Time
	// cards is nil if the cluster could not be read.
	cards map[corev1.ResourceName]cardCount
}

// countAccelerators logs nothing of a cluster that is away, which others do.
func (s *Server) countAccelerators(ctx context.Context, cluster string) error {
	bindings, err := s.Workspaces.BindingsOn(ctx, cluster)
	if err != nil || len(bindings) == 0 {
		s.cardCounts.set(cluster, map[corev1.ResourceName]cardCount{})
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, countLifetime/2)
	defer cancel()
	state, err := s.Instances.Caches.Glance(ctx, cluster)
	if err != nil || state.Stale() != "" || !state.KnowsNodes() {
		s.cardCounts.set(cluster, nil)
		return nil
	}
	tenants, err := s.tenantsOn(ctx, cluster, state, bindings)
	if err == nil {
		s.cardCounts.set(cluster, countsOf(capacity.SharingOf(state, tenants, capacity.Viewpoint{}), tenants))
	}
	return err
}

func countsOf(sharing []capacity.Sharing, tenants []capacity.Tenant) map[corev1.ResourceName]cardCount {
	counts := map[corev1.ResourceName]cardCount{}
	for _, pool := range sharing {
		count := cardCount{total: pool.Total, held: pool.Held - pool.Unmanaged, unmeasured: pool.Unmeasured - pool.Unmanaged, idle: pool.Idle}
		for _, t := range tenants {
			count.inLine, count.inQueues = count.inLine+t.InLine[pool.Resource], count.inQueues+t.InQueues[pool.Resource]
		}
		counts[pool.Resource] = count
	}
	return counts
}

func (c *cardCounts) set(cluster string, cards map[corev1.ResourceName]cardCount) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byCluster == nil {
		c.byCluster = map[string]clusterCount{}
	}
	c.byCluster[cluster] = clusterCount{time.Now(), cards}
}

// sum is over the clusters.
func (c *cardCounts) sum() (sums map[corev1.ResourceName]cardCount, uncounted int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sums = map[corev1.ResourceName]cardCount{}
	for cluster, counted := range c.byCluster {
		if time.Since(counted.at) > countLifetime {
			delete(c.byCluster, cluster)
			continue
		}
		if counted.cards == nil {
			uncounted++
		}
		for name, n := range counted.cards {
			s := sums[name]
			sums[name] = cardCount{s.total + n.total, s.held + n.held, s.unmeasured + n.unmeasured, s.idle + n.idle, s.inLine + n.inLine, s.inQueues + n.inQueues}
		}
	}
	return sums, uncounted
}

// Describe is for prometheus.Collector.
func (c *cardCounts) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{acceleratorsTotal, acceleratorsHeld, acceleratorsWaiting, acceleratorsIdle, acceleratorsUnmeasured, clustersUncounted} {
		descriptions <- description
	}
}

// Collect is for prometheus.Collector.
func (c *cardCounts) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, max(0, accelerator.Round(value)), labels...)
	}
	sums, uncounted := c.sum()
	gauge(clustersUncounted, float64(uncounted))
	for name, count := range sums {
		gauge(acceleratorsTotal, count.total, string(name))
		gauge(acceleratorsHeld, count.held, string(name))
		gauge(acceleratorsUnmeasured, count.unmeasured, string(name))
		gauge(acceleratorsWaiting, count.inLine, string(name), "line")
		gauge(acceleratorsWaiting, count.inQueues, string(name), "queue")
		if accelerator.Round(count.held-count.unmeasured) > 0 {
			gauge(acceleratorsIdle, count.idle, string(name))
		}
	}
}
