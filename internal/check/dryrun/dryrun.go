// Package dryrun asks a live cluster what only it knows about a deployment: what its webhooks say,
// and whether the deploying identity has the rights. Every write is a dry run.
package dryrun

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/workload"
)

// parallel is how many requests one check has under way.
const parallel = 16

// Cluster is a live cluster, as the deploying identity sees it.
type Cluster struct {
	client *kube.Clients
}

// Connect makes no request.
func Connect(config *rest.Config) (*Cluster, error) {
	clients, err := kube.NewClients(kube.Unthrottled(config))
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	return &Cluster{clients}, nil
}

// Plan is a deployment, and what is known of the cluster before it.
type Plan struct {
	rehearse.Release
	Snapshot *snapshot.Snapshot
	Kinds    workload.Registry
	Upgrade  bool
}

// Result is what the cluster answered.
type Result struct {
	cause.Outcome
	// Partial says that admission did not see everything, because it refers to what does not exist yet
	// or the identity may not send it.
	Partial bool
	// Accepted are the objects that the cluster would store as they are.
	Accepted []cause.Ref
	// Mutations are what admission changed in each workload's pod, beyond what a rehearsal foresees.
	Mutations Mutations
}

func (r *Result) merge(other Result) {
	r.Add(other.Causes...)
	r.AddGap(other.Gaps...)
	r.Accepted = append(r.Accepted, other.Accepted...)
	r.Partial = r.Partial || other.Partial
	r.Mutations = append(r.Mutations, other.Mutations...)
}

func found(c cause.Cause) Result { return Result{Outcome: cause.Outcome{Causes: []cause.Cause{c}}} }

// each runs the requests side by side, and merges their results in order.
func each[T any](ctx context.Context, items []T, request func(context.Context, T) (Result, error)) (Result, error) {
	results := make([]Result, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, item := range items {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = request(ctx, item)
			}
			return err
		})
	}
	var all Result
	err := group.Wait()
	for _, result := range results {
		all.merge(result)
	}
	return all, err
}

// run is one deployment's conversation with the cluster.
type run struct {
	Plan
	client *kube.Clients
	// rights holds a func() (bool, error) for each question asked.
	rights sync.Map
}

func (r *run) exists(ref cause.Ref) bool {
	return r.Snapshot.Get(ref.Kind, ref.Namespace, ref.Name) != nil
}

// lacks is true only of what is known to be missing.
func (r *run) lacks(ref cause.Ref) bool {
	return !r.exists(ref) && r.Snapshot.Knows(ref.Kind, ref.Namespace)
}
