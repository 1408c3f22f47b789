package cluster

import (
	"context"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
)

// RetryTimeout is all that a request waits for a cluster that is known not to answer.
const RetryTimeout = 2 * time.Second

// Ping asks a cluster for its version, and records when it stops or starts answering. A cluster that is down is not an error.
// It always gets the full time, so that a slow one is not taken for one that is gone.
func (c *Clusters) Ping(ctx context.Context, name string) (Cluster, error) {
	known, err := c.Get(ctx, name)
	if err != nil {
		return known, err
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
	_, silence := askVersion(ctx, config, timeout)
	if apierrors.IsTooManyRequests(silence) {
		silence = nil // That is an answer.
	}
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

func askVersion(ctx context.Context, config *rest.Config, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return noRetryWhenBusy{next} })
	client, err := kube.NewClients(config)
	if err != nil {
		return "", err
	}
	version, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return "", err
	}
	return version.GitVersion, nil
}

// noRetryWhenBusy lets a 429 through. client-go would retry until the time is up, and then report a timeout.
type noRetryWhenBusy struct{ next http.RoundTripper }

func (t noRetryWhenBusy) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		response.Header.Del("Retry-After")
	}
	return response, err
}
