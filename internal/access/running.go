package access

import (
	"context"

	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"

	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/release/running"
)

// RunningState says whether anything of a release runs, or is still as a stop left it. It opens none of Helm's records.
func (l Locator) RunningState(ctx context.Context, place Place, name string) (running.State, error) {
	tenant, err := place.Clients()
	if err != nil {
		return running.State{}, err
	}
	admin, err := l.Admin(ctx, place.Cluster)
	if err != nil {
		return running.State{}, err
	}
	live := running.Release{
		Name: name, Namespace: place.Namespace, Kinds: place.Kinds, Clients: tenant, Owners: kube.NewOwnerReader(tenant, admin),
		Mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(tenant.Discovery())),
	}
	state, err := live.State(ctx)
	return state, cluster.Failure(place.Cluster, err)
}
