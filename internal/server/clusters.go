package server

import (
	"context"
	"net/http"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/kube"
)

func (s *Server) clusterRoutes() {
	handle(s, route{ID: "list-clusters", Pattern: "GET /clusters", Rule: authz.Admins, Summary: "List clusters with their last known health"}, s.listClusters)
	handle(s, route{ID: "create-cluster", Pattern: "POST /clusters", Rule: authz.Admins, Status: http.StatusCreated, Cancellable: true, Summary: "Test a cluster's connection and rights, and add it"}, s.createCluster)
	handle(s, route{ID: "get-cluster", Pattern: "GET /clusters/{cluster}", Rule: authz.Admins, Summary: "Show a cluster with its health now"}, s.getCluster)
	handle(s, route{ID: "update-cluster", Pattern: "PATCH /clusters/{cluster}", Rule: authz.Admins, Cancellable: true, Summary: "Replace a cluster's credential or public address"}, s.updateCluster)
	handle(s, route{ID: "delete-cluster", Pattern: "DELETE /clusters/{cluster}", Rule: authz.Admins, Summary: "Forget a cluster that has no bindings"}, s.deleteCluster)
	handle(s, route{ID: "list-kubeconfig-contexts", Pattern: "POST /kubeconfigs/contexts", Rule: authz.Admins, ReadOnly: true, Summary: "List the contexts of a kubeconfig"}, listContexts)
	handle(s, route{ID: "test-kubeconfig", Pattern: "POST /kubeconfigs/test", Rule: authz.Admins, ReadOnly: true, Summary: "Test a connection and its rights, storing nothing"}, testKubeconfig)
}

// ClusterPath names a cluster.
type ClusterPath struct {
	Cluster string `path:"cluster"`
}

func (s *Server) listClusters(ctx context.Context, page *db.Page) (*answer[db.List[cluster.Cluster]], error) {
	return reply(s.Clusters.List(ctx, *page))
}

func (s *Server) createCluster(ctx context.Context, in *struct{ Body cluster.NewCluster }) (*answer[cluster.Cluster], error) {
	audit.Note(ctx, "name", in.Body.Name)
	return reply(s.Clusters.Add(ctx, in.Body))
}

func (s *Server) getCluster(ctx context.Context, in *ClusterPath) (*answer[cluster.Cluster], error) {
	return reply(s.Clusters.Probe(ctx, in.Cluster))
}

func (s *Server) updateCluster(ctx context.Context, in *struct {
	ClusterPath
	Body cluster.ClusterChange
}) (*answer[cluster.Cluster], error) {
	return reply(s.Clusters.Update(ctx, in.Cluster, in.Body))
}

func (s *Server) deleteCluster(ctx context.Context, in *ClusterPath) (*struct{}, error) {
	return nil, s.Clusters.Delete(ctx, in.Cluster)
}

// KubeconfigUpload is the text of a kubeconfig.
type KubeconfigUpload struct {
	Kubeconfig string `json:"kubeconfig"`
}

func listContexts(_ context.Context, in *struct{ Body KubeconfigUpload }) (*answer[db.List[kube.Context]], error) {
	contexts, err := cluster.Contexts(in.Body.Kubeconfig)
	return reply(db.List[kube.Context]{Items: contexts}, err)
}

func testKubeconfig(ctx context.Context, in *struct{ Body cluster.ClusterAccess }) (*answer[cluster.Connection], error) {
	return reply(cluster.Test(ctx, in.Body))
}
