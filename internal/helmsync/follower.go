// Package helmsync makes what Berth has stored of an instance agree with Helm's records, whoever wrote those.
package helmsync

import (
	"cmp"
	"context"
	"errors"
	"time"

	"helm.sh/helm/v4/pkg/release/common"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/catalog"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
)

// Follower takes up what was done to releases beside Berth.
type Follower struct {
	instance.Store
	Views    instance.Views
	Access   access.Locator
	Catalog  *catalog.Catalog
	Releases *release.Runner
}

// Idle returns an instance on which no operation runs, after making its history and its status agree with Helm's.
func (s *Follower) Idle(ctx context.Context, ref instance.Ref) (instance.Record, *instance.OperationRecord, error) {
	r, op, _, err := s.Current(ctx, ref)
	return r, op, err
}

// Current is Idle, with the records that it went by.
func (s *Follower) Current(ctx context.Context, ref instance.Ref) (r instance.Record, op *instance.OperationRecord, stored access.HelmRecords, err error) {
	// The row is read before the records. So if it is still the same when it is changed, no operation of Berth's came between.
	if r, op, err = s.Instances.Latest(ctx, ref); err != nil || r.Busy() {
		return r, op, stored, cmp.Or(err, busy(r))
	}
	if stored, err = s.records(ctx, r, op.Cause); err != nil {
		return r, op, stored, err
	}
	// An install that failed before it made a revision has no claim to a release that someone else has made since.
	if r.Revision == 0 && access.MadeBy(stored.Last()) != op.ID {
		return r, op, stored, nil
	}
	news, err := s.newsOf(ctx, r, stored)
	if err != nil || news.shared == r.Revision && len(news.revisions) == 0 && statusOf(r.Status, op.Status(), stored.History) == r.Status {
		return r, op, stored, err
	}
	// The watches may have had another replica store the same a moment ago.
	if err := s.store(audit.Step(ctx), r, op, news); err != nil && !errors.Is(err, fault.Conflict) {
		return r, op, stored, err
	}
	if r, op, err = s.Instances.Latest(ctx, ref); err == nil && r.Busy() {
		err = r.Changed()
	}
	return r, op, stored, err
}

func busy(r instance.Record) error {
	return fault.Conflict.Errorf("the %s of %s is under way (%s): wait for that operation to end, or cancel it", r.Action, r.Name, r.Status)
}

// statusOf is an instance's status once its revisions are taken up. ended is that in which its latest operation left it.
func statusOf(present, ended instance.Status, history helmhistory.History) instance.Status {
	switch last := history.Last().Status; {
	case !history.Installed():
		return instance.Uninstalled
	case !unfinished(last):
		if present.Pending() || present == instance.Uninstalled {
			return ended
		}
	// A stop holds whatever Helm has left undone, and Berth's own failed uninstall says more than its record.
	case present != instance.Stopped && (last != common.StatusUninstalling || present != instance.Failed):
		return instance.Status(last)
	}
	return present
}

// unfinished is true of a revision that Helm is at work on, or was when it was killed.
func unfinished(status common.Status) bool {
	return status.IsPending() || status == common.StatusUninstalling
}

// records reads a release's history, after failing a revision that Berth itself has left pending: it gave
// the operation up while the cluster was away, or the instance was forgotten.
func (s *Follower) records(ctx context.Context, r instance.Record, why string) (access.HelmRecords, error) {
	stored, err := s.Access.HelmRecords(ctx, r.Workspace, r.Cluster, r.Name)
	last := stored.Last()
	if err != nil || !last.Status.IsPending() || access.MadeBy(last) == "" {
		return stored, err
	}
	running, err := db.Column[int](s.DB.Row(ctx, `SELECT count(*) FROM operations WHERE id = $1 AND finished_at IS NULL AND state <> $2`, access.MadeBy(last), instance.Waiting))
	if err != nil || running > 0 {
		return stored, cmp.Or(err, r.Changed())
	}
	return s.markFailed(ctx, r, stored, "abandoned: "+cmp.Or(why, "Berth gave the operation up"))
}

// markFailed ends the last revision, which is unfinished, and reads the records again.
func (s *Follower) markFailed(ctx context.Context, r instance.Record, stored access.HelmRecords, description string) (access.HelmRecords, error) {
	request, err := stored.Place.Request(release.TakeOver, r.Name, release.Order{Until: time.Now().Add(access.AnswerTime), Abort: description})
	if err != nil {
		return stored, err
	}
	request.From, request.Stopped = stored.Last().Number, r.ResumeTo > 0
	switch result, err := s.Releases.Run(ctx, r.Tenant(), request, nil, func(release.Report) {}); {
	case err != nil:
		return stored, err
	case result.Outcome == release.Interrupted:
		return stored, fault.Unavailable.Errorf("cluster %s: %s", r.Cluster, result.Cause)
	case result.Outcome != release.Succeeded:
		return stored, fault.Conflict.Errorf("revision %d of %s could not be marked as failed: %s", request.From, r.Name, result.Cause)
	}
	return s.Access.HelmRecords(ctx, r.Workspace, r.Cluster, r.Name)
}
