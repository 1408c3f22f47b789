// Package helmsync makes what Berth has stored of an instance agree with Helm's records, whoever wrote those.
package helmsync

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/values"
)

// Follower takes up what was done to releases beside Berth.
type Follower struct {
	instance.Store
	Views    instance.Views
	Access   access.Locator
	Catalog  *catalog.Catalog
	Releases *release.Runner
}

// Idle returns an instance on which no operation runs, after making its history agree with Helm's.
func (s *Follower) Idle(ctx context.Context, ref instance.Ref) (instance.Record, *instance.OperationRecord, error) {
	r, op, err := s.Instances.Latest(ctx, ref)
	if err != nil {
		return r, nil, err
	}
	if r.Busy() {
		return r, nil, fault.Conflict.Errorf("%s is %s: wait for that operation to end, or cancel it", r.Name, r.Status)
	}
	stored, err := s.Access.HelmRecords(ctx, r.Workspace, r.Cluster, r.Name)
	if last := stored.Last(); err == nil && last.Status.IsPending() && access.MadeBy(last) == op.ID {
		stored, err = s.markAbandoned(ctx, r, op, stored.Place)
	}
	if err != nil {
		return r, nil, err
	}
	restarted, err := s.restarted(ctx, r, stored)
	if err != nil {
		return r, nil, err
	}
	// An install that failed before it made a revision has no claim to a release that someone else has made since.
	if last := stored.Last(); (last.Number == r.Revision && !restarted) || (r.Revision == 0 && access.MadeBy(last) != op.ID) {
		return r, op, nil
	}
	if err := s.catchUp(audit.Step(ctx), r, stored, restarted, nil); err != nil {
		return r, nil, err
	}
	caught, op, err := s.Instances.Latest(ctx, ref)
	if err == nil && caught.Busy() {
		err = fault.Conflict.Errorf("another request has just changed %s: look at it and try again", r.Name)
	}
	return caught, op, err
}

// restarted reports whether the release was removed outside Berth, and perhaps installed again.
func (s *Follower) restarted(ctx context.Context, r instance.Record, stored access.HelmRecords) (bool, error) {
	known := stored.Find(r.Revision)
	if known.Number == 0 {
		return stored.Last().Number < r.Revision, nil
	}
	others, err := db.Column[int](s.DB.Row(ctx, `SELECT count(*) FROM operations WHERE instance = $1 AND revision = $2 AND kind <> $3 AND id <> $4`,
		r.ID, r.Revision, instance.Adopt, access.MadeBy(known)))
	return others > 0, err
}

// markAbandoned fails the revision of an operation that was given up while its cluster was away.
func (s *Follower) markAbandoned(ctx context.Context, r instance.Record, op *instance.OperationRecord, place access.Place) (access.HelmRecords, error) {
	request, err := place.Request(release.Deploy, r.Name, release.Order{Until: time.Now().Add(access.AnswerTime), Abort: "abandoned: " + op.Cause})
	if err != nil {
		return access.HelmRecords{}, err
	}
	request.Operation = op.ID
	if _, err := s.Releases.Run(ctx, r.Tenant(), request, nil, func(release.Report) {}); err != nil {
		return access.HelmRecords{}, err
	}
	return s.Access.HelmRecords(ctx, r.Workspace, r.Cluster, r.Name)
}

// catchUp records the revisions that were made outside Berth. If the release was removed there, the history starts again.
func (s *Follower) catchUp(ctx context.Context, r instance.Record, stored access.HelmRecords, restarted bool, lifetime *instance.Expiry) error {
	if restarted {
		r.Revision = 0
	}
	news := slices.DeleteFunc(slices.Clone(stored.History), func(h helmhistory.Revision) bool { return h.Number <= r.Revision || h.Status.IsPending() })
	var found []outsider
	for _, revision := range news[max(len(news)-release.MaxHistory, 0):] {
		opened, err := stored.Open(ctx, revision)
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
		return s.Instances.SetExpiry(ctx, &r, lifetime)
	})
}

func (s *Follower) dropHistory(ctx context.Context, r instance.Record) error {
	changed, err := s.DB.Exec(ctx, `UPDATE instances SET revision = 0, resume_to = 0, status = $3 WHERE id = $1 AND operation = $2`, r.ID, r.OperationID, instance.Failed)
	if changed > 0 {
		_, err = s.DB.Exec(ctx, `UPDATE operations SET revision = 0 WHERE instance = $1`, r.ID)
	}
	return err
}

// outsider is what Berth keeps of a revision that it did not make.
type outsider struct {
	op      *instance.OperationRecord
	origins []instance.EffectiveValue
}

// outsiderOf takes chart for the place of the revision's chart if their names agree.
func outsiderOf(chart string, revision *helm.Release) (outsider, error) {
	if !withinLimits(revision.Config) {
		return outsider{}, fault.Conflict.Errorf("revision %d was made outside Berth with values beyond Berth's limits: remove it with Helm, or forget the instance", revision.Version)
	}
	when := revision.Info.LastDeployed
	op := &instance.OperationRecord{
		Operation: instance.Operation{ID: db.NewID(), Kind: instance.Adopt, Actor: instance.HelmActor, State: instance.Succeeded, CreatedAt: when, FinishedAt: &when},
		Revision:  revision.Version, Notes: revision.Info.Notes,
		Content: instance.Content{Chart: chart, Version: instance.Storable(revision.Chart.Metadata.Version), Values: revision.Config},
	}
	if name := revision.Chart.Metadata.Name; path.Base(chart) != name {
		op.Content.Chart = path.Base(instance.Storable(name))
	}
	if status := revision.Info.Status; status != common.StatusDeployed && status != common.StatusSuperseded {
		op.State, op.Cause = instance.Unsuccessful, instance.Storable(revision.Info.Description)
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
	return err == nil && !slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Severity == report.Error })
}

func (s *Follower) insertRevision(ctx context.Context, r *instance.Record, revision outsider) error {
	op := revision.op
	r.Revision, r.ResumeTo = op.Revision, 0
	if err := s.Instances.Follow(ctx, r, op); err != nil {
		return err
	}
	return s.Operations.Insert(ctx, op, revision.origins, nil)
}

func storedOrigins(revision *helm.Release) []instance.EffectiveValue {
	given := values.Stack{}.With(values.NewLayer(fmt.Sprintf("revision %d", revision.Version), revision.Config))
	defaults := values.Defaults(revision.Chart.Metadata.Name+"/values.yaml", nil, revision.Chart.Values, "")
	return instance.OriginsOf(given.Resolve(values.Merge(revision.Chart.Values, revision.Config), []*values.Layer{defaults}))
}
