package server

import (
	"context"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/capacity"
	"github.com/berth-sh/berth/internal/cluster"
)

func (s *Server) capacityRoutes() {
	handle(s, route{ID: "get-binding-capacity", Pattern: "GET " + bindingPath + "/capacity", Rule: authz.Viewers, Summary: "Show who holds the cluster's nodes and GPUs, as the workspace sees it"}, s.getBindingCapacity)
	handle(s, route{ID: "get-cluster-capacity", Pattern: "GET /clusters/{cluster}/capacity", Rule: authz.Admins, Summary: "Show who holds a cluster's nodes and GPUs"}, s.getClusterCapacity)
}

func (s *Server) getBindingCapacity(ctx context.Context, in *BindingPath) (*answer[*capacity.Capacity], error) {
	binding, err := s.Workspaces.Binding(ctx, in.Workspace, in.Cluster)
	if err != nil {
		return nil, err
	}
	return reply(s.capacityOf(ctx, binding.Cluster, binding.Namespace))
}

func (s *Server) getClusterCapacity(ctx context.Context, in *ClusterPath) (*answer[*capacity.Capacity], error) {
	return reply(s.capacityOf(ctx, in.Cluster, ""))
}

func (s *Server) capacityOf(ctx context.Context, clusterName, namespace string) (*capacity.Capacity, error) {
	bindings, err := s.Workspaces.BindingsOn(ctx, clusterName)
	if err != nil {
		return nil, err
	}
	if len(bindings) > 0 && bindings[0].UnreachableSince != nil {
		// What the watches last saw is all that there will be.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, cluster.RetryTimeout)
		defer cancel()
	}
	state, err := s.Instances.Caches.State(ctx, clusterName)
	if err != nil {
		return nil, err
	}
	from := capacity.Viewpoint{Namespace: namespace, Workspaces: map[string]string{}, Names: authz.CallerOf(ctx).IsAdmin()}
	for _, binding := range bindings {
		from.Workspaces[binding.Namespace] = binding.Workspace
	}
	c := capacity.Of(state, from)
	if !state.KnowsNodes() {
		return c, nil
	}
	tenants, err := s.tenantsOn(ctx, clusterName, state, bindings)
	c.Sharing = capacity.SharingOf(state, tenants, from)
	return c, err
}
