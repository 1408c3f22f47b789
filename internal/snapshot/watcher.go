package snapshot

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/kube/informer"
)

// Watcher keeps the cluster-wide part of snapshots current, for a server that checks often.
// It never reads Secrets: a namespace's own objects come from For, with the tenant's credentials.
type Watcher struct {
	// Clients share the watches' connection. They have the cluster's credential, and no timeout.
	Clients *kube.Clients
	// Pods starts the one watch of all the cluster's pods, with OwnerIndexers and an index by namespace.
	Pods func() *informer.Informer

	live *Live
	ctx  context.Context
	stop context.CancelFunc

	mu       sync.Mutex
	nodes    *nodeWatch
	quotas   *informer.Informer
	settings []*informer.Informer
	kinds    map[schema.GroupKind]*kindWatch
	// followers are by namespace.
	followers map[string]*follower
}

// Watch prepares to watch a cluster. The watches start when they are first needed, and run until Close.
func Watch(config *rest.Config) (*Watcher, error) {
	config = rest.CopyConfig(config)
	config.Timeout = 0
	clients, err := kube.NewClients(kube.Unthrottled(config))
	if err != nil {
		return nil, err
	}
	w := &Watcher{Clients: clients, live: liveOf(clients), kinds: map[schema.GroupKind]*kindWatch{}, followers: map[string]*follower{}}
	w.ctx, w.stop = context.WithCancel(context.Background())
	w.Pods = sync.OnceValue(func() *informer.Informer {
		pods := newPodInformer(w.live.core)
		go pods.Run(w.ctx)
		return pods
	})
	return w, nil
}

// Close ends the watches.
func (w *Watcher) Close() {
	w.stop()
}

// Cluster returns the cluster-wide state: nodes with their pods, classes, devices, policies and volumes.
// If the watches have lost the cluster, it is the last state seen, marked as stale.
func (w *Watcher) Cluster(ctx context.Context) (*Snapshot, error) {
	return w.cluster(ctx, apisFresh)
}

// Glance is Cluster for work that recurs. It makes do with an older list of the cluster's APIs, and so seldom sends a request.
func (w *Watcher) Glance(ctx context.Context) (*Snapshot, error) {
	return w.cluster(ctx, time.Minute)
}

func (w *Watcher) cluster(ctx context.Context, apisAge time.Duration) (*Snapshot, error) {
	served, unreachable := w.live.apis.get(ctx, apisAge)
	if unreachable != nil {
		if served = w.live.apis.cached(); served == nil {
			return nil, unreachable
		}
	}
	feeds := w.start(served)
	err := wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		for _, f := range feeds {
			if !f.Synced() && f.Failure() == nil {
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

// feed is the watch of one kind.
type feed struct {
	kind schema.GroupKind
	*informer.Informer
}

// start begins the watches that do not run yet, and returns all of them.
func (w *Watcher) start(served *apis) []feed {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.nodes == nil {
		w.nodes, w.settings = watchNodes(w.ctx, w.live.core, w.Pods()), w.live.watchSettings(w.ctx)
	}
	feeds := []feed{{Node, w.nodes.nodes}, {Pod, w.nodes.pods}}
	for _, setting := range w.settings {
		feeds = append(feeds, feed{ConfigMap, setting})
	}
	for _, kind := range slices.Concat(clusterKinds, deviceKinds) {
		mapping, err := served.mapper.RESTMapping(kind)
		if err != nil {
			continue
		}
		if w.kinds[kind] == nil {
			w.kinds[kind] = watchKind(w.ctx, scope{kind: kind}, w.live.resource(mapping, ""))
		}
		feeds = append(feeds, feed{kind, w.kinds[kind].Informer})
	}
	return feeds
}

func (w *Watcher) assemble(served *apis, feeds []feed) *Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := Empty()
	s.Version, s.Minor, s.APIVersions, s.nodes = served.version, served.minor, served.versions, w.nodes.current()
	s.coverage.fallback = "they were not read"
	for _, f := range feeds {
		if f.kind == ConfigMap {
			for _, setting := range f.List() {
				s.addSetting(setting.(*unstructured.Unstructured))
			}
			continue
		}
		failure := f.Failure()
		if apierrors.IsForbidden(failure) {
			s.coverage.markRefused(f.kind, "Berth's credentials may not watch them")
			continue
		}
		if failsToConvert(f.kind, failure) {
			s.coverage.markRefused(f.kind, unconverted)
			continue
		}
		if failure != nil {
			s.coverage.stale = fmt.Sprintf("the watch of %s objects is broken: %v", f.kind.Kind, failure)
		}
		switch {
		case !f.Synced():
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
	*informer.Informer
	mu   sync.Mutex
	held byNamespace
}

func (k *kindWatch) current() byNamespace {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.held == nil {
		k.held = byNamespace{}
		for _, object := range k.List() {
			k.held.put(object.(*unstructured.Unstructured))
		}
	}
	return k.held
}

func watchKind(ctx context.Context, where scope, client informer.Client[*unstructured.UnstructuredList]) *kindWatch {
	k := &kindWatch{Informer: unstructuredInformer(client, "", trimmer(where))}
	k.OnChange(func(informer.Change) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.held = nil
	})
	go k.Run(ctx)
	return k
}

func unstructuredInformer(client informer.Client[*unstructured.UnstructuredList], fields string, trim func(*unstructured.Unstructured) *unstructured.Unstructured) *informer.Informer {
	return informer.New(client, informer.Options{Example: &unstructured.Unstructured{}, Fields: fields, Trim: func(object runtime.Object) metav1.Object {
		version := object.(metav1.Object).GetResourceVersion()
		kept := trim(object.(*unstructured.Unstructured))
		kept.SetResourceVersion(version)
		return kept
	}})
}
