package helmsync

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
)

// news is what Helm's records hold and Berth's do not.
type news struct {
	history helmhistory.History
	// restarted says that the release was removed and installed anew, so that its history starts again.
	restarted bool
	revisions []outsider
}

func (s *Follower) newsOf(ctx context.Context, r instance.Record, stored access.HelmRecords) (n news, err error) {
	n.history = stored.History
	if n.restarted, err = s.restarted(ctx, r, stored); err != nil {
		return n, err
	}
	unseen := slices.DeleteFunc(slices.Clone(stored.History), func(h helmhistory.Revision) bool {
		return h.Number <= r.Revision && !n.restarted || h.Status.IsPending()
	})
	for _, revision := range unseen[max(len(unseen)-release.MaxHistory, 0):] {
		opened, err := stored.Open(ctx, revision)
		if errors.Is(err, fault.Conflict) {
			return n, unreadable{err}
		} else if err != nil {
			return n, err
		}
		opened.Version = revision.Number
		made, err := outsiderOf(r.Chart, opened)
		if err != nil {
			return n, err
		}
		n.revisions = append(n.revisions, made)
	}
	// Berth's history stays until there is another to take its place.
	n.restarted = n.restarted && len(n.revisions) > 0
	return n, nil
}

// restarted reports whether the release has a history, and it is not the one that Berth knows.
func (s *Follower) restarted(ctx context.Context, r instance.Record, stored access.HelmRecords) (bool, error) {
	known := stored.Find(r.Revision)
	if known.Number == 0 {
		return len(stored.History) > 0 && stored.Last().Number < r.Revision, nil
	}
	var op instance.Operation
	err := s.DB.Row(ctx, `SELECT id, kind, created_at FROM operations WHERE instance = $1 AND revision = $2`, r.ID, r.Revision).Scan(&op.ID, &op.Kind, &op.CreatedAt)
	switch {
	case db.IsMissing(err):
		return false, nil
	case err != nil || op.Kind != instance.Adopt:
		return err == nil && op.ID != access.MadeBy(known), err
	}
	// A revision of Helm's bears no stamp, but it has its time.
	opened, err := stored.Open(ctx, known)
	if errors.Is(err, fault.Conflict) {
		return false, unreadable{err}
	}
	return err == nil && opened.Info.LastDeployed.Sub(op.CreatedAt).Abs() > time.Millisecond, err
}

// store gives fault.Conflict unless r, whose latest operation is op, still is what is stored. A new instance has no op.
func (s *Follower) store(ctx context.Context, r instance.Record, op *instance.OperationRecord, n news) error {
	return s.DB.Tx(ctx, func(ctx context.Context) error {
		status := r.Status
		if n.restarted {
			if err := s.Operations.Supersede(ctx, &instance.OperationRecord{Instance: r.ID, Revision: 1}); err != nil {
				return err
			}
		}
		for _, made := range n.revisions {
			op, r.Revision = made.op, made.op.Revision
			// A revision that failed may have applied nothing. If it has started a stopped instance, the watches tell.
			if op.Succeeded() || n.restarted {
				r.ResumeTo = 0
			}
			if err := s.Instances.Follow(ctx, &r, op); err != nil {
				return err
			}
			if err := s.Operations.Insert(ctx, op, made.origins, nil); err != nil {
				return err
			}
			if r.ResumeTo == 0 || status != instance.Stopped {
				status = op.Status()
			}
		}
		if err := s.Operations.Prune(ctx, r, op); err != nil {
			return err
		}
		return s.setStatus(ctx, r, statusOf(status, op.Status(), n.history))
	})
}

func (s *Follower) setStatus(ctx context.Context, r instance.Record, status instance.Status) error {
	if status == instance.Uninstalled {
		r.ResumeTo = 0
	}
	changed, err := s.DB.Exec(ctx, `UPDATE instances SET status = $3, resume_to = $4, updated_at = $5 WHERE id = $1 AND operation = $2 AND action = ''`,
		r.ID, r.OperationID, status, r.ResumeTo, db.Now())
	if err == nil && changed == 0 {
		return r.Changed()
	}
	return err
}
