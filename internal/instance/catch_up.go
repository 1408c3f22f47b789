package instance

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/values"
)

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
	if last := stored.Last(); err == nil && last.Status.IsPending() && madeBy(last) == op.ID {
		stored, err = s.markAbandoned(ctx, r, op, stored.place)
	}
	if err != nil {
		return r, nil, err
	}
	restarted, err := s.restarted(ctx, r, stored)
	if err != nil {
		return r, nil, err
	}
	// An install that failed before it made a revision has no claim to a release that someone else has made since.
	if last := stored.Last(); (last.Number == r.Revision && !restarted) || (r.Revision == 0 && madeBy(last) != op.ID) {
		return r, op, nil
	}
	if err := s.catchUp(audit.Step(ctx), r, stored, restarted, nil); err != nil {
		return r, nil, err
	}
	caught, op, err := s.latest(ctx, ref)
	if err == nil && caught.Status.Pending() {
		err = fault.Conflict.Errorf("another request has just changed %s: look at it and try again", r.Name)
	}
	return caught, op, err
}

// restarted reports whether the release was removed outside Berth, and perhaps installed again.
func (s *Instances) restarted(ctx context.Context, r record, stored helmRecords) (bool, error) {
	known := stored.Find(r.Revision)
	if known.Number == 0 {
		return stored.Last().Number < r.Revision, nil
	}
	others, err := db.Column[int](s.DB.Row(ctx, `SELECT count(*) FROM operations WHERE instance = $1 AND revision = $2 AND kind <> $3 AND id <> $4`,
		r.id, r.Revision, Adopt, madeBy(known)))
	return others > 0, err
}

// markAbandoned fails the revision of an operation that was given up while its cluster was away.
func (s *Instances) markAbandoned(ctx context.Context, r record, op *operation, place home) (helmRecords, error) {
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
func (s *Instances) catchUp(ctx context.Context, r record, stored helmRecords, restarted bool, lifetime *expiry) error {
	if restarted {
		r.Revision = 0
	}
	news := slices.DeleteFunc(slices.Clone(stored.History), func(h helmhistory.Revision) bool { return h.Number <= r.Revision || h.Status.IsPending() })
	var found []outsider
	for _, revision := range news[max(len(news)-release.MaxHistory, 0):] {
		opened, err := stored.open(ctx, revision)
		if err != nil {
			return err
		}
		opened.Version = revision.Number
		made, err := outsiderOf(r.Chart, opened)
		if err != nil {
			return err
		}
		found = append(found, made)
	}
	return s.DB.Tx(ctx, func(ctx context.Context) error {
		if restarted {
			if err := s.dropHistory(ctx, r); err != nil {
				return err
			}
		}
		for _, revision := range found {
			if err := s.insertRevision(ctx, &r, revision); err != nil {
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

// outsider is what Berth keeps of a revision that it did not make.
type outsider struct {
	op      *operation
	origins []EffectiveValue
}

// outsiderOf takes chart for the place of the revision's chart if their names agree.
func outsiderOf(chart string, revision *helm.Release) (outsider, error) {
	if !withinLimits(revision.Config) {
		return outsider{}, fault.Conflict.Errorf("revision %d was made outside Berth with values beyond Berth's limits: remove it with Helm, or forget the instance", revision.Version)
	}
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
	if !withinLimits(revision.Chart.Values) {
		revision.Chart.Values = nil
	}
	return outsider{op, storedOrigins(revision)}, nil
}

// withinLimits measures a record, which any deployer can write, as a request's values are measured.
func withinLimits(tree map[string]any) bool {
	text, err := json.Marshal(tree)
	_, findings := values.Inputs{JSON: text}.Load()
	return err == nil && !slices.ContainsFunc(findings, isError)
}

func (s *Instances) insertRevision(ctx context.Context, r *record, revision outsider) error {
	op := revision.op
	r.Revision, r.resumeTo = op.revision, 0
	if err := s.follow(ctx, r, op, op.status()); err != nil {
		return err
	}
	op.instance = r.id
	return s.insertOperation(ctx, op, revision.origins, nil)
}

func storedOrigins(revision *helm.Release) []EffectiveValue {
	given := values.Stack{}.With(values.NewLayer(fmt.Sprintf("revision %d", revision.Version), revision.Config))
	defaults := values.Defaults(revision.Chart.Metadata.Name+"/values.yaml", nil, revision.Chart.Values, "")
	return originsOf(given.Resolve(values.Merge(revision.Chart.Values, revision.Config), []*values.Layer{defaults}))
}
