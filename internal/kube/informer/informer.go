// Package informer keeps a trimmed copy of one kind's objects from a watch, and knows how current that copy is.
package informer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// Client lists and watches one kind. Typed, dynamic and metadata clients all do.
type Client[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Options say which objects an informer keeps, and what of them.
type Options struct {
	// Example is an empty object of the type that the client gives.
	Example runtime.Object
	// Fields and Labels are selectors.
	Fields, Labels string
	Indexers       cache.Indexers
	// Trim returns what is kept of an object, and may change it. The result must have its name, namespace and resourceVersion.
	Trim func(runtime.Object) metav1.Object
}

// Change is one object that was added, changed or deleted. Before is nil for a new one, and After for a deleted one.
type Change struct {
	Before, After metav1.Object
	// Missed says that the object was deleted while the watch was down, so that Before may not be its last state.
	Missed bool
}

// Informer is safe for concurrent use. The objects that it returns are shared: change none.
type Informer struct {
	options Options
	source  cache.ListerWatcher
	objects cache.Indexer
	connection

	mu       sync.Mutex
	handlers atomic.Pointer[[]*func(Change)]
}

// New prepares an informer, which sends no request until Run.
func New[List runtime.Object](client Client[List], options Options) *Informer {
	i := &Informer{options: options, objects: cache.NewIndexer(cache.MetaNamespaceKeyFunc, options.Indexers)}
	i.handlers.Store(new([]*func(Change)))
	selecting := func(request metav1.ListOptions) metav1.ListOptions {
		request.FieldSelector, request.LabelSelector = options.Fields, options.Labels
		return request
	}
	i.source = &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, request metav1.ListOptions) (runtime.Object, error) {
			return i.list(request, func() (runtime.Object, error) { return client.List(ctx, selecting(request)) })
		},
		WatchFuncWithContext: func(ctx context.Context, request metav1.ListOptions) (watch.Interface, error) {
			return i.watch(request, func() (watch.Interface, error) { return client.Watch(ctx, selecting(request)) })
		},
	}
	return i
}

// Run watches until ctx ends.
func (i *Informer) Run(ctx context.Context) {
	// The usual backoff reaches a minute, and so long a cluster that is back would still count as away.
	backoff := &wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 4, Cap: 4 * time.Second}
	cache.NewReflectorWithOptions(i.source, i.options.Example, store{i}, cache.ReflectorOptions{Name: "informer", Backoff: backoff}).RunWithContext(ctx)
}

// OnChange calls handle after each change is stored, until remove is called. The watch waits for it.
func (i *Informer) OnChange(handle func(Change)) (remove func()) {
	edit := func(change func([]*func(Change)) []*func(Change)) {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.handlers.Store(new(change(slices.Clone(*i.handlers.Load()))))
	}
	edit(func(all []*func(Change)) []*func(Change) { return append(all, &handle) })
	return func() {
		edit(func(all []*func(Change)) []*func(Change) {
			return slices.DeleteFunc(all, func(other *func(Change)) bool { return other == &handle })
		})
	}
}

// Get returns an object, or nil.
func (i *Informer) Get(namespace, name string) metav1.Object {
	found, _, _ := i.objects.GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := found.(metav1.Object)
	return object
}

// List returns every object, in no order.
func (i *Informer) List() []any { return i.objects.List() }

// ByIndex returns the objects under a key, in no order. An index that the informer lacks has none.
func (i *Informer) ByIndex(index, key string) []any {
	found, _ := i.objects.ByIndex(index, key)
	return found
}
