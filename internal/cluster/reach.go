package cluster

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
)

// RetryTimeout is all that a request waits for a cluster that is known not to answer.
const RetryTimeout = 2 * time.Second

// Ping asks a cluster for its version, and records when it stops or starts answering. A cluster that is down is not an error.
// One that has stopped answering gets only a short try, so if it comes back slow, the next Probe finds that.
func (c *Clusters) Ping(ctx context.Context, name string) (Cluster, error) {
	known, err := c.Get(ctx, name)
	switch {
	case err != nil:
		return known, err
	case known.UnreachableSince != nil:
		return c.ping(ctx, known, RetryTimeout)
	}
	return c.ping(ctx, known, probeTimeout)
}

// Reachable is Config for a request that someone waits for. A cluster that has stopped
// answering gets one short try, so that pages do not hang on it, and work again as soon as it is back.
func (c *Clusters) Reachable(ctx context.Context, name string) (*rest.Config, error) {
	known, err := c.Get(ctx, name)
	if err == nil && known.UnreachableSince != nil {
		known, err = c.ping(ctx, known, RetryTimeout)
	}
	switch {
	case err != nil:
		return nil, err
	case known.UnreachableSince != nil:
		return nil, fault.Unavailable.Errorf("%s", Outage(name, *known.UnreachableSince, known.Problem))
	}
	return c.Config(ctx, name)
}

// Outage says since when a cluster has not answered, and why.
func Outage(name string, since time.Time, problem string) string {
	return fmt.Sprintf("cluster %s: %s; it has been unreachable since %s", name, problem, since.UTC().Format("2006-01-02 15:04 MST"))
}

func (c *Clusters) ping(ctx context.Context, known Cluster, timeout time.Duration) (Cluster, error) {
	config, err := c.Config(ctx, known.Name)
	if err != nil {
		return known, err
	}
	silence := askVersion(ctx, config, timeout)
	switch {
	case ctx.Err() != nil:
		return known, Failure(known.Name, ctx.Err())
	case isBusy(silence), (silence == nil) == (known.UnreachableSince == nil):
		return known, nil
	}
	var problem string
	var since *time.Time
	if silence != nil {
		problem, since = kube.Explain(silence), new(db.Now())
	}
	// This is no part of the request's own change, so it must not store that one's audit event.
	if _, err := c.db.Exec(c.db.BeforeCommit(ctx, nil), `UPDATE clusters SET problem = $2, unreachable_since = $3, checked_at = $4 WHERE name = $1`,
		known.Name, problem, since, db.Now()); err != nil {
		return known, err
	}
	return c.Get(ctx, known.Name)
}

func askVersion(ctx context.Context, config *rest.Config, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client, err := kube.NewClients(config)
	if err == nil {
		_, err = client.ServerVersionWithContext(ctx)
	}
	return err
}
