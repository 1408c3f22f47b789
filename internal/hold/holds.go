// Package hold keeps what the operations in flight will take of their clusters, so that checks count it before the clusters do.
package hold

import (
	"context"
	"time"

	helm "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/secret"
)

// releasedHoldLifetime outlasts any check that began while the hold was in force.
const releasedHoldLifetime = 10 * time.Minute

// Holds is the table of holds.
type Holds struct {
	DB   *db.DB
	Keys *secret.Keyring
}

// InFlight is what other operations hold of a cluster, as far as one request has learnt.
// It includes those that end meanwhile, because the request's snapshot may be from before they began.
type InFlight struct {
	Cluster, except string
	since           time.Time
	known           map[string]bool
	Deployments     []rehearse.Release
}

// Others must be called before the cluster is read.
func (s Holds) Others(ctx context.Context, r instance.Record) (*InFlight, error) {
	flight := &InFlight{Cluster: r.Cluster, except: r.ID, since: db.Now(), known: map[string]bool{}}
	_, err := s.Learn(ctx, flight)
	return flight, err
}

// Unknown lists the holds that have come since flight last learnt.
func (s Holds) Unknown(ctx context.Context, flight *InFlight) (ids []string, err error) {
	all, err := db.All(ctx, s.DB, db.Column[string], `SELECT o.id FROM holds h JOIN operations o ON o.id = h.operation
		WHERE h.cluster = $1 AND o.instance <> $2 AND (h.released_at IS NULL OR h.released_at > $3) ORDER BY o.id`, flight.Cluster, flight.except, flight.since)
	for _, id := range all {
		if !flight.known[id] {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Learn adds the holds that have come since.
func (s Holds) Learn(ctx context.Context, flight *InFlight) (more bool, err error) {
	ids, err := s.Unknown(ctx, flight)
	if err != nil {
		return false, err
	}
	for _, id := range ids {
		flight.known[id] = true
		deployment, err := s.readHold(ctx, id)
		if db.IsMissing(err) {
			continue
		}
		if err != nil {
			return false, err
		}
		flight.Deployments = append(flight.Deployments, deployment)
	}
	return len(ids) > 0, nil
}

// hold is the stored form of a rehearse.Release.
type hold struct {
	Release    string       `json:"release"`
	Namespace  string       `json:"namespace"`
	RollbackTo int          `json:"rollbackTo,omitempty"`
	Objects    []heldObject `json:"objects"`
}

type heldObject struct {
	Object *unstructured.Unstructured `json:"object"`
	// Only a hook has these.
	Events         []helm.HookEvent        `json:"events,omitempty"`
	Weight         int                     `json:"weight,omitempty"`
	DeletePolicies []helm.HookDeletePolicy `json:"deletePolicies,omitempty"`
}

// Insert belongs in the transaction that accepts the operation.
func (s Holds) Insert(ctx context.Context, operation, cluster string, d *rehearse.Release) error {
	stored := hold{Release: d.Name, Namespace: d.Namespace, RollbackTo: d.RollbackTo}
	for _, object := range d.Objects {
		stored.Objects = append(stored.Objects, heldObject{Object: object.Unstructured})
	}
	for _, hook := range d.Hooks {
		if !d.Options.NoHooks && len(hook.Events) > 0 {
			stored.Objects = append(stored.Objects, heldObject{hook.Unstructured, hook.Events, hook.Weight, hook.DeletePolicies})
		}
	}
	sealed, err := s.Keys.SealJSON(instance.Label(operation, "hold"), stored)
	if err != nil {
		return err
	}
	_, err = s.DB.Exec(ctx, `INSERT INTO holds (operation, cluster, deployment_sealed) VALUES ($1, $2, $3)`, operation, cluster, sealed)
	return err
}

func (s Holds) readHold(ctx context.Context, operation string) (d rehearse.Release, err error) {
	var sealed []byte
	if err := s.DB.Row(ctx, `SELECT deployment_sealed FROM holds WHERE operation = $1`, operation).Scan(&sealed); err != nil {
		return d, err
	}
	var stored hold
	if err := s.Keys.OpenJSON(instance.Label(operation, "hold"), sealed, &stored); err != nil {
		return d, err
	}
	d = rehearse.Release{Name: stored.Release, Namespace: stored.Namespace, RollbackTo: stored.RollbackTo, Options: release.Deploy.Options()}
	for _, held := range stored.Objects {
		object := rehearse.Object{Unstructured: held.Object}
		if len(held.Events) == 0 {
			d.Objects = append(d.Objects, object)
		} else {
			d.Hooks = append(d.Hooks, rehearse.Hook{Object: object, Events: held.Events, Weight: held.Weight, DeletePolicies: held.DeletePolicies})
		}
	}
	return d, nil
}

// Release belongs in the transaction that ends the operation.
func (s Holds) Release(ctx context.Context, operation string) error {
	_, err := s.DB.Exec(ctx, `UPDATE holds SET released_at = $2 WHERE operation = $1`, operation, db.Now())
	return err
}

// Tidy deletes the holds that no check can need any more.
func (s Holds) Tidy(ctx context.Context) error {
	_, err := s.DB.Exec(ctx, `DELETE FROM holds WHERE released_at < $1`, db.Now().Add(-releasedHoldLifetime))
	return err
}
