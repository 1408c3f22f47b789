package instance

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/values"
)

// Adopt makes an instance of a Helm release that is already in a binding. It changes nothing on the cluster.
func (s *Instances) Adopt(ctx context.Context, ref Ref, request AdoptRequest) (Instance, error) {
	r, err := s.newRecord(ctx, ref, request.Cluster)
	if err != nil {
		return Instance{}, err
	}
	stored, err := s.helmRecords(ctx, r)
	if err != nil {
		return Instance{}, err
	}
	switch last := stored.last(); {
	case last.number == 0 || last.status == common.StatusUninstalled:
		return Instance{}, fault.NotFound.Errorf("namespace %s has no Helm release %q", r.Namespace, r.Name)
	case last.status.IsPending():
		return Instance{}, fault.Conflict.Errorf("revision %d of %s is %s: adopt it once that has ended", last.number, r.Name, last.status)
	}
	lifetime, err := s.nextExpiry(ctx, r, "")
	if err != nil {
		return Instance{}, err
	}
	r.Chart = request.Chart
	if err := s.catchUp(ctx, r, stored, lifetime); err != nil {
		return Instance{}, err
	}
	return s.Get(ctx, ref)
}

// idle returns an instance on which no operation runs, after making its history agree with Helm's.
func (s *Instances) idle(ctx context.Context, ref Ref) (record, *operation, error) {
	r, op, err := s.latest(ctx, ref)
	if err != nil {
		return r, nil, err
	}
	if r.Status.Pending() {
		return r, nil, fault.Conflict.Errorf("%s is %s: wait for that operation to end, or cancel it", r.Name, r.Status)
	}
	stored, err := s.helmRecords(ctx, r)
	if last := stored.last(); err == nil && last.status.IsPending() && last.madeBy == op.ID {
		stored, err = s.markAbandoned(ctx, r, op, stored.place)
	}
	if err != nil {
		return r, nil, err
	}
	// An install that failed before it made a revision has no claim to a release that someone else has made since.
	if last := stored.last(); last.number == r.Revision || (r.Revision == 0 && last.madeBy != op.ID) {
		return r, op, nil
	}
	if err := s.catchUp(ctx, r, stored, nil); err != nil {
		return r, nil, err
	}
	caught, op, err := s.latest(ctx, ref)
	if err == nil && caught.Status.Pending() {
		err = fault.Conflict.Errorf("another request has just changed %s: look at it and try again", r.Name)
	}
	return caught, op, err
}

// markAbandoned fails the revision of an operation that was given up while its cluster was away.
func (s *Instances) markAbandoned(ctx context.Context, r record, op *operation, place Place) (helmRecords, error) {
	request, err := place.request(r, op, release.Order{Until: time.Now().Add(answerTime), Abort: "abandoned: " + op.Cause})
	if err != nil {
		return helmRecords{}, err
	}
	if _, err := s.workers.Run(ctx, r.tenant(), request, nil, func(release.Report) {}); err != nil {
		return helmRecords{}, err
	}
	return s.helmRecords(ctx, r)
}

// catchUp records the revisions that were made outside Berth. If the release was removed there, the history starts again.
func (s *Instances) catchUp(ctx context.Context, r record, stored helmRecords, lifetime *expiry) error {
	restarted := stored.last().number < r.Revision
	if restarted {
		r.Revision = 0
	}
	news := slices.DeleteFunc(slices.Clone(stored.revisions), func(h helmRevision) bool { return h.number <= r.Revision || h.status.IsPending() })
	var found []*helm.Release
	for _, revision := range news[max(len(news)-release.MaxHistory, 0):] {
		opened, err := stored.open(ctx, revision)
		if err != nil {
			return err
		}
		opened.Version = revision.number
		found = append(found, opened)
	}
	return s.DB.Tx(ctx, func(ctx context.Context) error {
		if restarted {
			if err := s.dropHistory(ctx, r); err != nil {
				return err
			}
		}
		chart := r.Chart
		for _, revision := range found {
			if err := s.insertRevision(ctx, &r, chart, revision); err != nil {
				return err
			}
		}
		if lifetime == nil {
			return nil
		}
		return s.setExpiry(ctx, &r, *lifetime)
	})
}

func (s *Instances) dropHistory(ctx context.Context, r record) error {
	changed, err := s.DB.Exec(ctx, `UPDATE instances SET revision = 0, resume_to = 0, status = $3 WHERE id = $1 AND operation = $2`, r.id, r.operation, Failed)
	if changed > 0 {
		_, err = s.DB.Exec(ctx, `UPDATE operations SET revision = 0 WHERE instance = $1`, r.id)
	}
	return err
}

// insertRevision takes chart for the place of the revision's chart if their names agree.
func (s *Instances) insertRevision(ctx context.Context, r *record, chart string, revision *helm.Release) error {
	when := revision.Info.LastDeployed
	op := &operation{
		Operation: Operation{ID: db.NewID(), Kind: Adopt, State: Succeeded, CreatedAt: when, FinishedAt: &when},
		revision:  revision.Version, notes: revision.Info.Notes,
		content: content{Chart: chart, Version: storable(revision.Chart.Metadata.Version), Values: revision.Config},
	}
	if name := revision.Chart.Metadata.Name; path.Base(chart) != name {
		op.content.Chart = path.Base(storable(name))
	}
	if status := revision.Info.Status; status != common.StatusDeployed && status != common.StatusSuperseded {
		op.State, op.Cause = Unsuccessful, storable(revision.Info.Description)
	}
	r.Revision, r.resumeTo = revision.Version, 0
	if err := s.follow(ctx, r, op, op.status()); err != nil {
		return err
	}
	op.instance = r.id
	return s.insertOperation(ctx, op, storedOrigins(revision), nil)
}

func storedOrigins(revision *helm.Release) []EffectiveValue {
	given := values.Stack{}.With(values.NewLayer(fmt.Sprintf("revision %d", revision.Version), revision.Config))
	defaults := values.Defaults(revision.Chart.Metadata.Name+"/values.yaml", nil, revision.Chart.Values, "")
	return originsOf(given.Resolve(values.Merge(revision.Chart.Values, revision.Config), []*values.Layer{defaults}))
}
