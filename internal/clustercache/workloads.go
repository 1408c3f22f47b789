package clustercache

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/kube/informer"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// Watch holds the objects of one kind in all namespaces.
type Watch struct {
	*informer.Informer
	Kind schema.GroupKind
	// Model is nil unless the objects are whole enough for it.
	Model *workload.Kind

	resource schema.GroupVersionResource
	stop     func()
}

// Listener hears of what happens to a cluster's workloads. The watches wait for it.
type Listener struct {
	Changed func(*Watch, informer.Change)
	// Reset says that the cluster's kinds, or their descriptions, have changed.
	Reset func()
}

// Workloads watches pods and whatever leads to them, with the cluster's credential. Kubernetes' own kinds and
// Kueue's Workloads are always watched, and any other kind from the first time that it is asked for.
type Workloads struct {
	ctx      context.Context
	clients  *kube.Clients
	listener Listener
	// watches is replaced and never changed, since each event reads it.
	watches atomic.Pointer[map[schema.GroupKind]*Watch]

	mu       sync.Mutex
	registry workload.Registry
	served   servedKinds
	// failedGroups may have kinds that served lacks.
	failedGroups sets.Set[string]
	// discoveredAt is when served was asked for, and definedAt when a CustomResourceDefinition last changed.
	discoveredAt, definedAt time.Time
}

func newWorkloads(ctx context.Context, watcher *snapshot.Watcher, registry workload.Registry, listener Listener) *Workloads {
	w := &Workloads{ctx: ctx, clients: watcher.Clients, registry: registry, listener: listener}
	watches := map[schema.GroupKind]*Watch{}
	for _, kind := range registry {
		watch := &Watch{Kind: kind.GroupKind(), Model: kind}
		switch {
		case kind.Custom():
			continue
		case watch.Kind == workload.PodKind:
			watch.Informer = watcher.Pods()
		default:
			watch.Informer = builtInInformer(w.clients, kind)
		}
		watches[watch.Kind] = watch
	}
	w.watches.Store(&watches)
	return w
}

func (w *Workloads) start() {
	for _, watch := range w.all() {
		w.run(watch)
	}
}

func (w *Workloads) all() map[schema.GroupKind]*Watch { return *w.watches.Load() }

func (w *Workloads) run(watch *Watch) {
	ctx, cancel := context.WithCancel(w.ctx)
	watch.stop = cancel
	context.AfterFunc(ctx, watch.OnChange(func(change informer.Change) { w.listener.Changed(watch, change) }))
	if watch.Kind != workload.PodKind {
		go watch.Run(ctx)
	}
}

// Running returns the watch of a kind if there is one, and starts none.
func (w *Workloads) Running(kind schema.GroupKind) *Watch { return w.all()[kind] }

// Watch returns the watch of a kind, which may have yet to list. It sends no request itself.
// Without one, known tells a cluster that serves no such kind in namespaces from one that has yet to say.
func (w *Workloads) Watch(kind schema.GroupKind) (_ *Watch, known bool) {
	if running := w.Running(kind); running != nil {
		return running, true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if running := w.Running(kind); running != nil {
		return running, true
	}
	resource, model := w.served.choose(kind, w.registry)
	if resource.Empty() {
		return nil, w.discoveredAt.After(w.definedAt) && !w.failedGroups.Has(kind.Group)
	}
	watch := &Watch{Informer: customInformer(w.clients, kind, resource, model), Kind: kind, Model: model, resource: resource}
	watches := maps.Clone(w.all())
	watches[kind] = watch
	w.watches.Store(&watches)
	w.run(watch)
	return watch, true
}

// Describe takes up a registry in which descriptions may have changed.
func (w *Workloads) Describe(registry workload.Registry) {
	w.revise(func() bool {
		changed := !slices.Equal(registry, w.registry)
		w.registry = registry
		return changed
	})
}

// revise ends the watches that no longer fit, if change reports that it has changed something.
func (w *Workloads) revise(change func() bool) {
	w.mu.Lock()
	changed := change()
	if changed {
		watches := maps.Clone(w.all())
		for kind, watch := range watches {
			if resource, model := w.served.choose(kind, w.registry); !watch.resource.Empty() && (resource != watch.resource || model != watch.Model) {
				watch.stop()
				delete(watches, kind)
			}
		}
		w.watches.Store(&watches)
	}
	w.mu.Unlock()
	if changed {
		w.Watch(snapshot.Workload)
		w.listener.Reset()
	}
}
