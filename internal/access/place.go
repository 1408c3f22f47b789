// Package access reaches a binding's namespace with the tenant's short-lived credentials.
package access

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/descriptions"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/workload"
	"github.com/berth-sh/berth/internal/workload/kinds"
	"github.com/berth-sh/berth/internal/workspace"
)

const (
	// TokenLifetime is the least that Kubernetes grants.
	TokenLifetime = 10 * time.Minute
	// AnswerTime is how long a request waits for one answer from a cluster.
	AnswerTime = 20 * time.Second
)

// Locator finds the places where instances run.
type Locator struct {
	Clusters     *cluster.Clusters
	Descriptions *descriptions.Store
	Workspaces   *workspace.Workspaces
}

// Place is where an instance runs, with the tenant's credentials for it.
type Place struct {
	Cluster, Namespace string
	Config             *rest.Config
	Kinds              workload.Registry
}

// Locate returns a workspace's place on a cluster, with a token that lasts for lifetime.
func (l Locator) Locate(ctx context.Context, workspace, cluster string, lifetime time.Duration) (Place, error) {
	binding, err := l.Workspaces.Binding(ctx, workspace, cluster)
	if err != nil {
		return Place{}, err
	}
	kinds, err := l.Descriptions.Kinds(ctx)
	if err != nil {
		return Place{}, err
	}
	config, err := l.Workspaces.TenantConfig(ctx, binding, lifetime)
	return Place{Cluster: binding.Cluster, Namespace: binding.Namespace, Config: config, Kinds: kinds}, err
}

// Admin has the cluster's own credential.
func (l Locator) Admin(ctx context.Context, cluster string) (*kube.Clients, error) {
	config, err := l.Clusters.Config(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return Place{Config: config}.Clients()
}

// OpenRelease reads a release as the tenant. An operator may make kinds that tenants cannot read, so their metadata is read as the admin.
func (l Locator) OpenRelease(ctx context.Context, place Place, name string) (*diagnose.Release, error) {
	admin, err := l.Admin(ctx, place.Cluster)
	if err != nil {
		return nil, err
	}
	return diagnose.Open(place.Config, place.Kinds, place.Namespace, name, admin)
}

// Clients are for requests that must not hang.
func (p Place) Clients() (*kube.Clients, error) { return kube.NewClients(p.Impatient()) }

// Impatient is the place's config with a timeout.
func (p Place) Impatient() *rest.Config {
	config := rest.CopyConfig(p.Config)
	config.Timeout = AnswerTime
	return config
}

// Request begins the request for a worker that acts on a release here.
func (p Place) Request(verb release.Verb, name string, order release.Order) (release.Request, error) {
	kubeconfig, err := kube.Kubeconfig(p.Config, p.Cluster, p.Namespace)
	return release.Request{Verb: verb, Name: name, Namespace: p.Namespace, Kubeconfig: kubeconfig, Descriptions: kinds.Descriptions(p.Kinds), Order: order}, err
}
