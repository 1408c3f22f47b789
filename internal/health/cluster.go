package health

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/apps"
)

// cluster passes the events of one cluster's watches on to its bindings.
type cluster struct {
	ctx    context.Context
	stop   context.CancelFunc
	name   string
	access access.Locator
	feed   *feed
	// watcher is replaced when the cluster's credential is, and all of this with it.
	watcher            *snapshot.Watcher
	watches            *clustercache.Cluster
	owners             clustercache.Owners
	described          atomic.Pointer[descriptions]
	oldReads, newReads *semaphore.Weighted
	// vacatedAt is when a pod was last seen to give accelerators up, in Unix milliseconds.
	vacatedAt atomic.Int64

	mu          sync.RWMutex
	byNamespace map[string]*binding
}

func newCluster(ctx context.Context, name string, watcher *snapshot.Watcher, registry workload.Registry, locator access.Locator, changes *feed) *cluster {
	c := &cluster{
		name: name, access: locator, feed: changes, watcher: watcher, byNamespace: map[string]*binding{},
		oldReads: semaphore.NewWeighted(readsAtOnce), newReads: semaphore.NewWeighted(readsAtOnce),
	}
	c.ctx, c.stop = context.WithCancel(ctx)
	c.described.Store(new(describe(registry)))
	c.watches = clustercache.NewCluster(c.ctx, watcher, registry, clustercache.Listener{Changed: c.changed, Reset: c.reset})
	c.owners = clustercache.Owners{Workloads: c.watches.Workloads}
	c.watches.Reclaims.OnNew(c.reclaimedIn)
	go c.watches.Run(c.namespaceChanged, c.answered)
	return c
}

func (c *cluster) kinds() descriptions { return *c.described.Load() }

func (c *cluster) describe(registry workload.Registry) {
	if !slices.Equal(registry, c.kinds().Registry) {
		c.described.Store(new(describe(registry)))
		c.watches.Workloads.Describe(registry)
	}
}

// binding is nil for a namespace without instances.
func (c *cluster) binding(namespace string) *binding {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byNamespace[namespace]
}

func (c *cluster) bindings() []*binding {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.byNamespace))
}

// follow and drop are for the one goroutine that reads the instances' rows.
func (c *cluster) follow(workspace, namespace string) *binding {
	known := c.binding(namespace)
	if known != nil && known.workspace == workspace {
		return known
	} else if known != nil {
		c.drop(known)
	}
	b := newBinding(c, workspace, namespace)
	c.mu.Lock()
	c.byNamespace[namespace] = b
	c.mu.Unlock()
	c.owners.WatchAbove(namespace)
	return b
}

func (c *cluster) drop(b *binding) {
	b.stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byNamespace, b.namespace)
}

func (c *cluster) changed(watch *clustercache.Watch, change informer.Change) {
	if pod, isPod := change.Before.(*corev1.Pod); isPod && snapshot.IsVacating(pod) {
		c.vacatedAt.Store(time.Now().UnixMilli())
	}
	for i, object := range []metav1.Object{change.Before, change.After} {
		if object == nil || i == 0 && change.After != nil && !clustercache.Reassigned(change) {
			continue
		}
		b := c.binding(object.GetNamespace())
		if b == nil {
			return
		}
		affected := []clustercache.Object{{Object: object, From: watch}}
		scaler, isScaler := object.(*clustercache.Scaler)
		if isScaler {
			affected = c.owners.Targets(scaler)
		}
		for _, object := range affected {
			b.objectChanged(c.owners.Chain(object), change.After == nil && !change.Missed && !isScaler)
		}
	}
}

// nodesFor leaves out a DaemonSet's pods, each of which needs one node that exists.
func (c *cluster) nodesFor(f *facts) (mayCome map[types.UID]bool) {
	for _, w := range f.workloads {
		if w.phase == unplaced && w.groupKind() != apps.DaemonSet.GroupKind() {
			mayCome = with(mayCome, w.pod, c.watches.Autoscalers.NodeMayCome(w.pod))
		}
	}
	return mayCome
}

// vacatingFor gives the scheduler time to see the room, too.
func (c *cluster) vacatingFor(f *facts) bool {
	return slices.ContainsFunc(f.workloads, func(w workloadFacts) bool { return w.phase == unplaced && w.inQueue }) &&
		(c.watcher.Vacating() || time.Since(time.UnixMilli(c.vacatedAt.Load())) < vacatedTime)
}

func (c *cluster) reclaimedIn(namespace string) {
	if b := c.binding(namespace); b != nil {
		b.allChanged(Workloads)
	}
}

func (c *cluster) reset() {
	for _, b := range c.bindings() {
		c.owners.WatchAbove(b.namespace)
		b.allChanged(Workloads)
	}
}

func (c *cluster) namespaceChanged(name string) {
	if b := c.binding(name); b != nil {
		b.allChanged(Everything)
	}
}

func (c *cluster) answered(sent time.Time) {
	for _, b := range c.bindings() {
		b.records.Confirm(sent)
	}
}
