package helmsync

import (
	"context"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
)

// store gives fault.Conflict unless r, whose latest operation is op, still is what is stored. A new instance has no op.
func (s *Follower) store(ctx context.Context, r instance.Record, op *instance.OperationRecord, n news) error {
	return s.DB.Tx(ctx, func(ctx context.Context) error {
		status := r.Status
		if n.shared < r.Revision {
			var err error
			if op, err = s.rewind(ctx, &r, n.shared); err != nil {
				return err
			}
			if op != nil && status != instance.Stopped {
				status = op.Status()
			}
		}
		for _, made := range n.revisions {
			op, r.Revision = made.op, made.op.Revision
			// A revision that failed may have applied nothing. If it has started a stopped instance, the watches tell.
			if op.Succeeded() || n.shared == 0 {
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

// rewind takes the revisions after shared from the history, and returns the operation that is then the latest, if any is.
func (s *Follower) rewind(ctx context.Context, r *instance.Record, shared int) (*instance.OperationRecord, error) {
	if err := s.Operations.Supersede(ctx, &instance.OperationRecord{Instance: r.ID, Revision: shared + 1}); err != nil {
		return nil, err
	}
	made, err := s.Operations.Revisions(ctx, r.ID)
	if err != nil || len(made) == 0 {
		return nil, err
	}
	r.Revision, r.ResumeTo = shared, min(r.ResumeTo, shared)
	return made[0], s.Instances.Follow(ctx, r, made[0])
}

func (s *Follower) setStatus(ctx context.Context, r instance.Record, status instance.Status) error {
	if status == instance.Uninstalled {
		r.ResumeTo = 0
	}
	changed, err := s.DB.Exec(ctx, `UPDATE instances SET status = $3, resume_to = $4, updated_at = $5 WHERE id = $1 AND operation = $2`,
		r.ID, r.OperationID, status, r.ResumeTo, db.Now())
	if err == nil && changed == 0 {
		return r.Changed()
	}
	return err
}
