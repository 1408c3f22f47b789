package health

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	// overlap allows for a row that is committed some time after it was dated, and for the replicas' clocks.
	overlap = 15 * time.Second
	// credentialEvery is how soon a cluster's new credential is taken up, while the old one still works.
	credentialEvery = 10 * time.Second
)

// roster keeps the watched clusters and bindings in line with the instances in the database. One goroutine calls refresh.
type roster struct {
	Config
	feed                    *feed
	readAt, credentialsRead time.Time

	mu     sync.RWMutex
	byName map[string]*cluster
}

func (r *roster) cluster(name string) *cluster {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byName[name]
}

// binding is nil for a namespace that this replica does not follow yet.
func (r *roster) binding(cluster, namespace string) *binding {
	if c := r.cluster(cluster); c != nil {
		return c.binding(namespace)
	}
	return nil
}

func (r *roster) clusters() []*cluster {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Values(r.byName))
}

func (r *roster) bindings() (all []*binding) {
	for _, c := range r.clusters() {
		all = append(all, c.bindings()...)
	}
	return all
}

// refresh reads only the rows that have changed. A count tells when some have been deleted.
func (r *roster) refresh(ctx context.Context) error {
	registry, err := r.Access.Descriptions.Kinds(ctx)
	if err != nil {
		return err
	}
	r.renew(ctx, registry)
	began := db.Now()
	if err := r.take(ctx, registry, `updated_at > $1`, r.readAt.Add(-overlap)); err != nil {
		return err
	}
	r.readAt = began
	stored, err := db.Column[int](r.DB.Row(ctx, `SELECT count(*) FROM instances`))
	for _, b := range r.bindings() {
		b.mu.Lock()
		stored -= len(b.instances)
		b.mu.Unlock()
	}
	if err != nil || stored == 0 {
		return err
	}
	return r.compare(ctx, registry)
}

// renew drops a cluster whose credential has been replaced, so that it is followed afresh.
func (r *roster) renew(ctx context.Context, registry workload.Registry) {
	due := time.Since(r.credentialsRead) > credentialEvery
	if due {
		r.credentialsRead = time.Now()
	}
	for _, c := range r.clusters() {
		if c.describe(registry); !due && time.Since(c.watches.Confirmed()) < maxAge/2 {
			continue
		}
		if watcher, err := r.Caches.Watcher(ctx, c.name); err == nil && watcher != c.watcher {
			r.drop(c)
			r.readAt = time.Unix(0, 0)
		}
	}
}

func (r *roster) drop(c *cluster) {
	c.stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byName, c.name)
}

// take passes over the instances of a cluster whose credential cannot be used. They stay unknown, and compare finds them again.
func (r *roster) take(ctx context.Context, registry workload.Registry, condition string, args ...any) error {
	rows, err := r.Instances.Where(ctx, condition, args...)
	if err != nil || len(rows) == 0 {
		return err
	}
	stored, err := notebook{r.DB}.read(ctx, condition, args...)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if c := r.follow(ctx, row, registry); c != nil {
			c.follow(row.Workspace, row.Namespace).track(row, stored[row.ID])
		}
	}
	return nil
}

func (r *roster) follow(ctx context.Context, row instance.Record, registry workload.Registry) *cluster {
	if c := r.cluster(row.Cluster); c != nil {
		return c
	}
	watcher, err := r.Caches.Watcher(ctx, row.Cluster)
	if err != nil {
		return nil
	}
	c := newCluster(ctx, row.Cluster, watcher, registry, r.Access, r.feed)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byName = with(r.byName, c.name, c)
	return c
}

// compare ends the watches that no instance needs any more, and takes the rows that were written with an old date, as by a restore.
func (r *roster) compare(ctx context.Context, registry workload.Registry) error {
	all, err := db.All(ctx, r.DB, db.Column[string], `SELECT id FROM instances`)
	if err != nil {
		return err
	}
	ids := sets.New(all...)
	for _, c := range r.clusters() {
		for _, b := range c.bindings() {
			if b.keepOnly(ids) == 0 {
				c.drop(b)
			}
		}
		if len(c.bindings()) == 0 {
			r.drop(c)
		}
	}
	if len(ids) > 100 {
		return r.take(ctx, registry, `TRUE`)
	}
	for id := range ids {
		err = errors.Join(err, r.take(ctx, registry, `id = $1`, id))
	}
	return err
}
