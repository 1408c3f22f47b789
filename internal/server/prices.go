package server

import (
	"context"
	"time"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/etag"
	"github.com/berth-sh/berth/internal/price"
)

// reviewTime bounds the wait for a cluster's types, without which prices can still be shown and set.
const reviewTime = 10 * time.Second

func (s *Server) priceRoutes() {
	handle(s, route{ID: "get-prices", Pattern: "GET /clusters/{cluster}/prices", Rule: authz.SignedIn, Summary: "Show the prices of a cluster on which you have a workspace"}, s.getPrices)
	handle(s, route{ID: "put-prices", Pattern: "PUT /clusters/{cluster}/prices", Rule: authz.Admins, Summary: "Replace a cluster's prices"}, s.putPrices)
}

func (s *Server) getPrices(ctx context.Context, in *ClusterPath) (*versioned[price.Prices], error) {
	if err := s.usesCluster(ctx, in.Cluster); err != nil {
		return nil, err
	}
	prices, err := price.Store{DB: s.DB}.Get(ctx, in.Cluster)
	if err != nil {
		return nil, err
	}
	return replyVersioned(s.reviewed(ctx, in.Cluster, prices), nil)
}

// usesCluster lets only admins tell a cluster on which they have no workspace from none.
func (s *Server) usesCluster(ctx context.Context, cluster string) error {
	caller := authz.CallerOf(ctx)
	if caller.IsAdmin() {
		return nil
	}
	bindings, err := s.Workspaces.BindingsOn(ctx, cluster)
	if err != nil {
		return err
	}
	for _, binding := range bindings {
		if caller.Only != "" && caller.Only != binding.Workspace {
			continue
		}
		if role, err := s.Members(ctx, binding.Workspace, caller.Name); err != nil || role != "" || caller.Admin {
			return err
		}
	}
	return price.NoCluster(cluster)
}

func (s *Server) putPrices(ctx context.Context, in *struct {
	ClusterPath
	etag.Condition
	RepriceFrom string `query:"repriceFrom" format:"date" doc:"Also apply these prices to all use from this day on. Without it, hours that have a price keep it"`
	Body        price.PriceList
}) (*versioned[price.Prices], error) {
	if in.RepriceFrom != "" {
		audit.Note(ctx, "repriceFrom", in.RepriceFrom)
	}
	prices, err := s.Usage.SetPrices(ctx, in.Cluster, in.Body, in.Condition, in.RepriceFrom)
	if err != nil {
		return nil, err
	}
	return replyVersioned(s.reviewed(ctx, in.Cluster, prices), nil)
}

func (s *Server) reviewed(ctx context.Context, cluster string, prices price.Prices) price.Prices {
	ctx, cancel := context.WithTimeout(ctx, reviewTime)
	defer cancel()
	if state, err := s.Instances.Caches.State(ctx, cluster); err == nil && state.KnowsNodes() {
		prices.Review(accelerator.Read(state).Total())
	} else {
		prices.Warnings = []price.PriceWarning{{Message: "the cluster's nodes cannot be read now, so its types of accelerators are not known"}}
	}
	return prices
}
