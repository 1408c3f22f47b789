package snapshot

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Watcher keeps the cluster-wide part of snapshots current, for a server that checks often.
// It never reads Secrets: a namespace's own objects come from For, with the tenant's credentials.
type Watcher struct {
	live *Live
	ctx  context.Context
	stop context.CancelFunc

	mu         sync.Mutex
	nodes      *nodeWatch
	autoscaler *trackedInformer
	kinds      map[schema.GroupKind]*kindWatch
	// followers are by namespace.
	followers map[string]*follower
}

// Watch prepares to watch a cluster. The watches start when they are first needed, and run until Close.
func Watch(config *rest.Config) (*Watcher, error) {
	config = rest.CopyConfig(config)
	config.Timeout = 0
	live, err := Connect(config)
	if err != nil {
		return nil, err
	}
	w := &Watcher{live: live, kinds: map[schema.GroupKind]*kindWatch{}, followers: map[string]*follower{}}
	w.ctx, w.stop = context.WithCancel(context.Background())
	return w, nil
}

// Close ends the watches.
func (w *Watcher) Close() {
	w.stop()
}

// Cluster returns the cluster-wide state: nodes with their pods, classes, devices, policies and volumes.
// If the watches have lost the cluster, it is the last state seen, marked as stale.
func (w *Watcher) Cluster(ctx context.Context) (*Snapshot, error) {
	served, unreachable := w.live.apis.get(ctx, apisFresh)
	if unreachable != nil {
		if served = w.live.apis.cached(); served == nil {
			return nil, unreachable
		}
	}
	feeds := w.start(served)
	err := wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		for _, f := range feeds {
			if !f.informer.HasSynced() && f.failure() == nil {
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		return nil, fmt.Errorf("the cluster's state is still loading: %w", err)
	}
	s := w.assemble(served, feeds)
	if unreachable != nil {
		s.coverage.stale = unreachable.Error()
	}
	return s, nil
}

// start begins the watches that do not run yet, and returns all of them.
func (w *Watcher) start(served *apis) []*trackedInformer {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.nodes == nil {
		w.nodes, w.autoscaler = watchNodes(w.ctx, w.live.core), w.live.watchAutoscaler(w.ctx)
	}
	feeds := []*trackedInformer{w.nodes.nodes, w.nodes.pods, w.autoscaler}
	for _, kind := range slices.Concat(clusterKinds, deviceKinds) {
		mapping, err := served.mapper.RESTMapping(kind)
		if err != nil {
			continue
		}
		if w.kinds[kind] == nil {
			w.kinds[kind] = watchKind(w.ctx, scope{kind: kind}, w.live.resource(mapping, ""))
		}
		feeds = append(feeds, w.kinds[kind].trackedInformer)
	}
	return feeds
}

func (w *Watcher) assemble(served *apis, feeds []*trackedInformer) *Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := Empty()
	s.Version, s.APIVersions, s.nodes = served.version, served.versions, w.nodes.current()
	s.coverage.fallback = "they were not read"
	for _, f := range feeds {
		if f == w.autoscaler {
			if len(f.store.List()) > 0 {
				s.markAutoscaled()
			}
			continue
		}
		failure := f.failure()
		if apierrors.IsForbidden(failure) {
			s.coverage.markRefused(f.kind, "Berth's credentials may not watch them")
			continue
		}
		if failure != nil {
			s.coverage.stale = fmt.Sprintf("the watch of %s objects is broken: %v", f.kind.Kind, failure)
		}
		switch {
		case !f.informer.HasSynced():
		case f.kind == Pod:
			s.coverage.occupancy = true
		case f.kind == Node:
			s.coverage.markRead(scope{kind: Node})
		default:
			s.objects[f.kind] = w.kinds[f.kind].current()
			s.coverage.markRead(scope{kind: f.kind})
		}
	}
	return s
}

// kindWatch indexes one kind's objects again only after they have changed.
type kindWatch struct {
	*trackedInformer
	mu   sync.Mutex
	held byNamespace
}

func (k *kindWatch) current() byNamespace {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.held == nil {
		k.held = byNamespace{}
		for _, object := range k.store.List() {
			k.held.put(object.(*unstructured.Unstructured))
		}
	}
	return k.held
}

func watchKind(ctx context.Context, where scope, client listWatcher[*unstructured.UnstructuredList]) *kindWatch {
	k := &kindWatch{}
	k.trackedInformer = startInformer(ctx, where.kind, client, "", cache.Indexers{}, trimmer(where), func(*unstructured.Unstructured) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.held = nil
	})
	return k
}
