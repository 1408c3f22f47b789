package instance

import (
	"context"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/snapshot"
)

// watchers holds one set of watches for each cluster that has been asked about.
type watchers struct {
	mu        sync.Mutex
	byCluster map[string]watcher
}

type watcher struct {
	*snapshot.Watcher
	// access tells when an admin has replaced the cluster's credential, on any replica.
	access string
}

// ClusterState returns a cluster's nodes and every workspace's pods, from the watches that checks use.
func (s *Instances) ClusterState(ctx context.Context, name string) (*snapshot.Snapshot, error) {
	watcher, err := s.watcher(ctx, name)
	if err != nil {
		return nil, err
	}
	return namedSource{name: name}.named(watcher.Cluster(ctx))
}

func (s *Instances) watcher(ctx context.Context, cluster string) (*snapshot.Watcher, error) {
	config, err := s.Clusters.Config(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return s.watchers.get(cluster, config)
}

func (w *watchers) get(cluster string, config *rest.Config) (*snapshot.Watcher, error) {
	identity := rest.CopyConfig(config)
	if identity.BearerTokenFile != "" {
		// The kubelet rotates that file, and the client follows it.
		identity.BearerToken = ""
	}
	described, err := kube.Kubeconfig(identity, cluster, "")
	if err != nil {
		return nil, err
	}
	access := digest(append(described, config.CertData...))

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

func (w *watchers) keepOnly(clusters []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, running := range w.byCluster {
		if !slices.Contains(clusters, name) {
			running.Close()
			delete(w.byCluster, name)
		}
	}
}

func (s *Instances) dropUnusedWatchers(ctx context.Context) error {
	names, err := s.Clusters.Names(ctx)
	if err == nil {
		s.watchers.keepOnly(names)
	}
	return err
}
