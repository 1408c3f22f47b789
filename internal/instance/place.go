package instance

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/workload"
)

const (
	// tokenLifetime is the least that Kubernetes grants.
	tokenLifetime = 10 * time.Minute
	// answerTime is how long a request waits for one answer from a cluster.
	answerTime = 20 * time.Second
)

// home is where an instance runs, with the tenant's short-lived credentials for it.
type home struct {
	Cluster, Namespace string
	Config             *rest.Config
	Kinds              workload.Registry
}

func (s *Instances) locate(ctx context.Context, r record, lifetime time.Duration) (home, error) {
	binding, err := s.Workspaces.Binding(ctx, r.Workspace, r.Cluster)
	if err != nil {
		return home{}, err
	}
	kinds, err := s.Descriptions.Kinds(ctx)
	if err != nil {
		return home{}, err
	}
	config, err := s.Workspaces.TenantConfig(ctx, binding, lifetime)
	return home{Cluster: binding.Cluster, Namespace: binding.Namespace, Config: config, Kinds: kinds}, err
}

// clients are for requests that must not hang.
func (p home) clients() (*kube.Clients, error) { return kube.NewClients(p.impatient()) }

// adminOf has the cluster's own credential.
func (s *Instances) adminOf(ctx context.Context, cluster string) (*kube.Clients, error) {
	config, err := s.Clusters.Config(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return home{Config: config}.clients()
}

// openRelease reads a release as the tenant. An operator may make kinds that tenants cannot read, so their metadata is read as the admin.
func (s *Instances) openRelease(ctx context.Context, place home, name string) (*diagnose.Release, error) {
	admin, err := s.adminOf(ctx, place.Cluster)
	if err != nil {
		return nil, err
	}
	return diagnose.Open(place.Config, place.Kinds, place.Namespace, name, admin)
}

// impatient is the place's config with a timeout.
func (p home) impatient() *rest.Config {
	config := rest.CopyConfig(p.Config)
	config.Timeout = answerTime
	return config
}
