// Package health derives each instance's state from watches of its cluster and of Helm's records. Every replica does so by itself.
//
// An event only marks its instance. The facts are gathered from the watches when someone next asks, and decide makes a state of them.
package health

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/notify"
	"github.com/berth-sh/berth/internal/pause"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	// tick is how soon a replica learns of another's changes to instances, and how soon it announces.
	tick = 2 * time.Second
	// refreshGap bounds how often reads of unknown instances can make a replica ask the database.
	refreshGap = 20 * time.Millisecond
)

// Config is what a Tracker stands on.
type Config struct {
	instance.Store
	Log      *slog.Logger
	Access   access.Locator
	Caches   *clustercache.Caches
	Notifier *notify.Notifier
}

// Tracker knows the health of every instance. Until Run is called, all are unknown.
type Tracker struct {
	roster    *roster
	feed      feed
	wake      chan struct{}
	startedAt time.Time
}

// New starts no watch yet.
func New(config Config) *Tracker {
	t := &Tracker{wake: make(chan struct{}, 1), startedAt: time.Now()}
	t.roster = &roster{Config: config, feed: &t.feed, readAt: time.Unix(0, 0)}
	return t
}

// Run watches the clusters that have instances, and announces, until ctx ends.
func (t *Tracker) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { t.repeat(ctx, "read the instances", t.wake, t.roster.refresh) })
	running.Go(func() {
		t.repeat(ctx, "note the instances' health", nil, func(ctx context.Context) error { return announcer{t.roster.Config}.visitAll(ctx, t.roster.bindings()) })
	})
}

// repeat reports a failure that lasts only once.
func (t *Tracker) repeat(ctx context.Context, what string, wake <-chan struct{}, do func(context.Context) error) {
	for failing := false; ctx.Err() == nil; {
		err := do(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			t.roster.Log.Warn("could not "+what, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-wake:
			pause.For(ctx, refreshGap)
		case <-time.After(tick):
		}
	}
}

// Fill sets the health of instances. It sends no request. Just after a start, or after a change that the watches
// do not show yet, it waits for them for at most a second and a half. It never waits for an instance that is busy.
func (t *Tracker) Fill(ctx context.Context, instances ...*instance.InstanceSummary) {
	instances, deadline := slices.Clone(instances), time.Now().Add(waitTime)
	for {
		confirmed := map[*binding]time.Time{}
		instances = slices.DeleteFunc(instances, func(i *instance.InstanceSummary) bool {
			if i.Waits() {
				i.Health = t.inLine(*i, confirmed)
				return true
			}
			l := t.look(*i, confirmed)
			i.Health = l.health()
			return l.waitUntil.IsZero() || i.Busy() || time.Now().After(l.waitUntil)
		})
		if len(instances) == 0 || time.Now().After(deadline) || !pause.For(ctx, refreshGap) {
			return
		}
	}
}

// look keeps in confirmed what it has asked of each binding.
func (t *Tracker) look(row instance.InstanceSummary, confirmed map[*binding]time.Time) look {
	if b := t.roster.binding(row.Cluster, row.Namespace); b != nil {
		if _, asked := confirmed[b]; !asked {
			confirmed[b] = b.confirmed()
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		if known := b.instances[row.Name]; known != nil && known.row.CreatedAt.Equal(row.CreatedAt) {
			if known.row.UpdatedAt.Before(row.UpdatedAt) {
				signal(t.wake)
			}
			return b.look(known, row, confirmed[b])
		}
	}
	signal(t.wake)
	l := unseen(row, notes{})
	if l.waitUntil = t.startedAt.Add(waitTime); row.CreatedAt.After(t.startedAt) {
		l.waitUntil = row.CreatedAt.Add(tick + waitTime)
	}
	return l
}

// Restarted reports whether a workload that a stop switched off has been switched on again. It is false while the watches
// are stale, or may lag behind the instance's row. If it is true afterwards, subscribers hear of the instance's Workloads again.
func (t *Tracker) Restarted(i instance.InstanceSummary) bool {
	l := t.look(i, map[*binding]time.Time{})
	return l.restarted && !l.stale() && !i.Busy()
}

// Interruption says which of an instance's workloads wait because borrowed quota was taken back. known is false while the watches cannot tell.
func (t *Tracker) Interruption(i instance.InstanceSummary) (found diagnose.Interruption, known bool) {
	l := t.look(i, map[*binding]time.Time{})
	if l.stale() || l.lagging || l.facts.unread {
		return found, false
	}
	for _, w := range l.facts.workloads {
		if w.waitsForOwner {
			found.Workloads, found.Why = append(found.Workloads, report.Object{Kind: w.Kind, Name: w.Name}), l.facts.interruptions.why()
		}
	}
	return found, true
}

// History is a release's history from the watch: each Record has its metadata, and no data. current says that the
// watch was confirmed in the last ten seconds. It may lag by a moment all the same, so list afresh before acting on it.
func (t *Tracker) History(cluster, namespace, release string) (history helmhistory.History, current bool) {
	b := t.roster.binding(cluster, namespace)
	if b == nil {
		return nil, false
	}
	confirmed := b.confirmed()
	if b.cluster.watches.HasNamespace(namespace) {
		for _, record := range b.records.Of(release) {
			history = append(history, record.Revision())
		}
	}
	return history, time.Since(confirmed) <= maxAge
}

// Pods are all of a namespace's, trimmed and shared, if its cluster has instances and its watches are current.
func (t *Tracker) Pods(cluster, namespace string) (pods []*corev1.Pod, current bool) {
	c := t.roster.cluster(cluster)
	if c == nil || time.Since(c.watches.Confirmed()) > maxAge {
		return nil, false
	}
	for _, pod := range c.owners.Running(workload.PodKind).ByIndex(cache.NamespaceIndex, namespace) {
		pods = append(pods, pod.(*corev1.Pod))
	}
	return pods, true
}

// Subscribe calls handle for each instance of which one of the parts changes, until ctx ends. handle may be slow: changes that
// come meanwhile are merged by release. Every instance is told once with all parts, when its watches have first listed or at once.
// Records and Workloads are also told when its row has changed, and when stale watches are current again.
func (t *Tracker) Subscribe(ctx context.Context, parts Part, handle func(Change)) {
	t.feed.subscribe(ctx, parts, func() (all []Change) {
		for _, b := range t.roster.bindings() {
			b.mu.Lock()
			for _, known := range b.instances {
				all = append(all, changeOf(known.row, Everything))
			}
			b.mu.Unlock()
		}
		return all
	}, handle)
}
