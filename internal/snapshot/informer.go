package snapshot

import (
	"context"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

type listWatcher[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// trackedInformer is an informer that also tells whether it is still connected.
type trackedInformer struct {
	kind     schema.GroupKind
	store    cache.Indexer
	informer cache.Controller
	last     atomic.Pointer[error]
}

// failure is the error of the latest request, or nil.
func (f *trackedInformer) failure() error {
	if err := f.last.Load(); err != nil {
		return *err
	}
	return nil
}

// startInformer stores each object as trim returns it, and then calls changed with its old and new forms.
func startInformer[List runtime.Object, Item any, Pointer interface {
	*Item
	runtime.Object
}](ctx context.Context, kind schema.GroupKind, client listWatcher[List], fields string, indexers cache.Indexers, trim func(Pointer) Pointer, changed func(Pointer)) *trackedInformer {
	f := &trackedInformer{kind: kind}
	notify := func(object any) {
		if gone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = gone.Obj
		}
		changed(object.(Pointer))
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: observed(f, client, fields),
		ObjectType:    Pointer(new(Item)),
		Indexers:      indexers,
		Transform:     func(object any) (any, error) { return trim(object.(Pointer)), nil },
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    notify,
			UpdateFunc: func(before, after any) { notify(before); notify(after) },
			DeleteFunc: notify,
		},
	})
	f.store, f.informer = store.(cache.Indexer), informer
	go informer.RunWithContext(ctx)
	return f
}

func observed[List runtime.Object](f *trackedInformer, client listWatcher[List], fields string) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = fields
			list, err := client.List(ctx, options)
			f.last.Store(&err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = fields
			events, err := client.Watch(ctx, options)
			// An older cluster refuses a streamed list, and the informer then lists: that is no outage.
			if options.SendInitialEvents == nil || !apierrors.IsInvalid(err) {
				f.last.Store(&err)
			}
			return events, err
		},
	}
}
