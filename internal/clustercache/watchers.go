// Package clustercache keeps one set of watches for each cluster, which all that reads the cluster's state shares.
package clustercache

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Caches holds the watches of each cluster that has been asked about.
type Caches struct {
	clusters  *cluster.Clusters
	mu        sync.Mutex
	byCluster map[string]watcher
}

type watcher struct {
	*snapshot.Watcher
	// access tells when an admin has replaced the cluster's credential, on any replica.
	access [sha256.Size]byte
}

// New starts no watch yet.
func New(clusters *cluster.Clusters) *Caches {
	return &Caches{clusters: clusters, byCluster: map[string]watcher{}}
}

// State returns a cluster's nodes and every workspace's pods.
func (w *Caches) State(ctx context.Context, name string) (*snapshot.Snapshot, error) {
	watcher, err := w.Watcher(ctx, name)
	if err != nil {
		return nil, err
	}
	state, err := watcher.Cluster(ctx)
	return state, cluster.Failure(name, err)
}

// Glance is State for work that recurs. It may take a minute longer to find that a cluster hangs.
func (w *Caches) Glance(ctx context.Context, name string) (*snapshot.Snapshot, error) {
	watcher, err := w.Watcher(ctx, name)
	if err != nil {
		return nil, err
	}
	state, err := watcher.Glance(ctx)
	return state, cluster.Failure(name, err)
}

// Watcher returns a cluster's watches, under its present credential.
func (w *Caches) Watcher(ctx context.Context, name string) (*snapshot.Watcher, error) {
	config, err := w.clusters.Config(ctx, name)
	if err != nil {
		return nil, err
	}
	return w.get(name, config)
}

func (w *Caches) get(cluster string, config *rest.Config) (*snapshot.Watcher, error) {
	identity := rest.CopyConfig(config)
	if identity.BearerTokenFile != "" {
		// The kubelet rotates that file, and the client follows it.
		identity.BearerToken = ""
	}
	described, err := kube.Kubeconfig(identity, cluster, "")
	if err != nil {
		return nil, err
	}
	access := sha256.Sum256(append(described, config.CertData...))

	w.mu.Lock()
	defer w.mu.Unlock()
	if old, ok := w.byCluster[cluster]; ok && old.access == access {
		return old.Watcher, nil
	} else if ok {
		old.Close()
	}
	started, err := snapshot.Watch(config)
	if err != nil {
		delete(w.byCluster, cluster)
		return nil, err
	}
	w.byCluster[cluster] = watcher{Watcher: started, access: access}
	return started, nil
}

func (w *Caches) keepOnly(clusters []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, running := range w.byCluster {
		if !slices.Contains(clusters, name) {
			running.Close()
			delete(w.byCluster, name)
		}
	}
}

// Run ends the watches of clusters that have been removed, and all of them when ctx ends.
func (w *Caches) Run(ctx context.Context) {
	defer w.keepOnly(nil)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if names, err := w.clusters.Names(ctx); err == nil {
			w.keepOnly(names)
		}
	}, time.Minute)
}
