package instance

import (
	"context"
	"time"

	helm "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/release"
)

// releasedHoldLifetime outlasts any check that began while the hold was in force.
const releasedHoldLifetime = 10 * time.Minute

// inFlight is what other operations hold of a cluster, as far as one request has learnt.
// It includes those that end meanwhile, because the request's snapshot may be from before they began.
type inFlight struct {
	cluster, except string
	since           time.Time
	known           map[string]bool
	deployments     []rehearse.Release
}

// othersInFlight must be called before the cluster is read.
func (s *Instances) othersInFlight(ctx context.Context, r record) (*inFlight, error) {
	flight := &inFlight{cluster: r.Cluster, except: r.id, since: db.Now(), known: map[string]bool{}}
	_, err := s.learn(ctx, flight)
	return flight, err
}

// unknown lists the holds that have come since flight last learnt.
func (s *Instances) unknown(ctx context.Context, flight *inFlight) (ids []string, err error) {
	all, err := db.All(ctx, s.DB, db.Column[string], `SELECT o.id FROM holds h JOIN operations o ON o.id = h.operation
		WHERE h.cluster = $1 AND o.instance <> $2 AND (h.released_at IS NULL OR h.released_at > $3) ORDER BY o.id`, flight.cluster, flight.except, flight.since)
	for _, id := range all {
		if !flight.known[id] {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (s *Instances) learn(ctx context.Context, flight *inFlight) (more bool, err error) {
	ids, err := s.unknown(ctx, flight)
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
		flight.deployments = append(flight.deployments, deployment)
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

func (s *Instances) insertHold(ctx context.Context, operation, cluster string, d *rehearse.Release) error {
	stored := hold{Release: d.Name, Namespace: d.Namespace, RollbackTo: d.RollbackTo}
	for _, object := range d.Objects {
		stored.Objects = append(stored.Objects, heldObject{Object: object.Unstructured})
	}
	for _, hook := range d.Hooks {
		if !d.Options.NoHooks && len(hook.Events) > 0 {
			stored.Objects = append(stored.Objects, heldObject{hook.Unstructured, hook.Events, hook.Weight, hook.DeletePolicies})
		}
	}
	sealed, err := s.Keys.SealJSON(label(operation, "hold"), stored)
	if err != nil {
		return err
	}
	_, err = s.DB.Exec(ctx, `INSERT INTO holds (operation, cluster, deployment_sealed) VALUES ($1, $2, $3)`, operation, cluster, sealed)
	return err
}

func (s *Instances) readHold(ctx context.Context, operation string) (d rehearse.Release, err error) {
	var sealed []byte
	if err := s.DB.Row(ctx, `SELECT deployment_sealed FROM holds WHERE operation = $1`, operation).Scan(&sealed); err != nil {
		return d, err
	}
	var stored hold
	if err := s.open(operation, "hold", sealed, &stored); err != nil {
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
