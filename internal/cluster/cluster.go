// Package cluster keeps the registered Kubernetes clusters, with their credentials encrypted.
package cluster

import (
	"context"
	"errors"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/kube"
	"github.com/berth-sh/berth/internal/secret"
)

// Cluster is a registered cluster, without its credential.
type Cluster struct {
	Name      string    `json:"name"`
	Server    string    `json:"server"`
	PublicURL string    `json:"publicUrl,omitempty" doc:"The address in members' kubeconfigs, if it is not server"`
	Healthy   bool      `json:"healthy"`
	Version   string    `json:"version" doc:"The Kubernetes version that was last seen"`
	Problem   string    `json:"problem,omitempty" doc:"Why it is not healthy"`
	CheckedAt time.Time `json:"checkedAt"`
	CreatedAt time.Time `json:"createdAt"`

	UnreachableSince *time.Time `json:"unreachableSince,omitempty" doc:"When it stopped answering, or taking the credential"`
}

// Clusters holds the clusters.
type Clusters struct {
	db   *db.DB
	keys *secret.Keyring
}

// New returns the clusters kept in d.
func New(d *db.DB, keys *secret.Keyring) *Clusters { return &Clusters{db: d, keys: keys} }

// Get returns a cluster as it was last seen.
func (c *Clusters) Get(ctx context.Context, name string) (Cluster, error) {
	cluster, err := scan(c.db.Row(ctx, selectClusters+` WHERE name = $1`, name))
	if db.IsMissing(err) {
		return Cluster{}, missing(name)
	}
	return cluster, err
}

// List returns clusters by name, as they were last seen.
func (c *Clusters) List(ctx context.Context, page db.Page) (db.List[Cluster], error) {
	clusters, err := db.All(ctx, c.db, scan, selectClusters+` WHERE name > $1 ORDER BY name LIMIT $2`, page.After, page.Fetch())
	return db.Cut(page, clusters, func(c Cluster) string { return c.Name }), err
}

// Names returns the name of every cluster.
func (c *Clusters) Names(ctx context.Context) ([]string, error) {
	return db.All(ctx, c.db, db.Column[string], `SELECT name FROM clusters ORDER BY name`)
}

// Config returns Berth's own access to a cluster, which is as good as an admin's.
// It must never reach a worker, nor read anything on a tenant's behalf that the tenant could not.
func (c *Clusters) Config(ctx context.Context, name string) (*rest.Config, error) {
	var sealed []byte
	err := c.db.Row(ctx, `SELECT credential_sealed FROM clusters WHERE name = $1`, name).Scan(&sealed)
	if db.IsMissing(err) {
		return nil, missing(name)
	}
	if err != nil {
		return nil, err
	}
	var credential kube.Credential
	if err := c.keys.OpenJSON(label(name), sealed, &credential); err != nil {
		return nil, err
	}
	return credential.Config()
}

// Delete forgets a cluster that no workspace is bound to. It changes nothing there.
func (c *Clusters) Delete(ctx context.Context, name string) error {
	deleted, err := c.db.Exec(ctx, `DELETE FROM clusters WHERE name = $1`, name)
	switch {
	case db.IsForeignKey(err):
		return fault.Conflict.Errorf("workspaces are still bound to cluster %s: remove their bindings first", name)
	case err == nil && deleted == 0:
		return missing(name)
	}
	return err
}

// Failure words an error from a cluster's API server for the caller.
func Failure(name string, err error) error {
	if err == nil || fault.KindOf(err) != "" {
		return err
	}
	if isBusy(err) {
		return fault.Busy.Errorf("Berth has too many requests for cluster %s under way: try again shortly", name)
	}
	return fault.Unavailable.Errorf("cluster %s: %s", name, kube.Explain(err))
}

func isBusy(err error) bool {
	return apierrors.IsTooManyRequests(err) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

func missing(name string) error { return fault.NotFound.Errorf("there is no cluster %q", name) }

func label(name string) string { return "cluster/" + name }

const selectClusters = `SELECT name, server, public_url, version, problem, checked_at, created_at, unreachable_since FROM clusters`

func scan(row db.Row) (c Cluster, err error) {
	err = row.Scan(&c.Name, &c.Server, &c.PublicURL, &c.Version, &c.Problem, &c.CheckedAt, &c.CreatedAt, &c.UnreachableSince)
	c.Healthy = c.Problem == ""
	return c, err
}
