package admit

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmsync"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/report"
)

// Rollback checks an earlier revision and, if it would run, accepts the operation that goes back to it.
func (s *Deployments) Rollback(ctx context.Context, ref instance.Ref, key string, request instance.RollbackRequest) (instance.Instance, error) {
	repeat := keyOf(ctx, key, instance.Rollback, ref, request)
	return s.keys.once(ctx, repeat, func() (instance.Instance, error) {
		r, target, err := s.rollbackOf(ctx, ref, request.Revision)
		if err != nil {
			return instance.Instance{}, err
		}
		p, err := propose(ctx, r, instance.Rollback, repeat, request.Options)
		if err != nil {
			return instance.Instance{}, err
		}
		if p.expiry, err = s.nextExpiry(ctx, r, ""); err != nil {
			return instance.Instance{}, err
		}
		if err := s.startFrom(ctx, p, target); err != nil {
			return instance.Instance{}, err
		}
		made, err := s.Operations.Revisions(ctx, r.ID)
		if err != nil {
			return instance.Instance{}, err
		}
		if len(made) > 0 {
			p.replaces = &made[0].Content
		}
		return s.checkAndAccept(ctx, p, subject{verb: release.Rollback, rollbackTo: target.Revision}, func(checked) {})
	})
}

// PreviewRollback is the check that Rollback would make. It applies nothing.
func (s *Deployments) PreviewRollback(ctx context.Context, ref instance.Ref, request instance.RollbackRequest) (*report.Report, error) {
	if !s.Turns.of(authz.CallerOf(ctx).Name).Allow() {
		return nil, errTooMany
	}
	r, target, err := s.rollbackOf(ctx, ref, request.Revision)
	if err != nil {
		return nil, err
	}
	flight, err := s.Holds.Others(ctx, r)
	if err != nil {
		return nil, err
	}
	result, err := s.checker.checkOnCluster(ctx, r, subject{verb: release.Rollback, rollbackTo: target.Revision}, flight)
	if err != nil {
		return nil, err
	}
	return result.Report, nil
}

func (s *Deployments) rollbackOf(ctx context.Context, ref instance.Ref, asked int) (r instance.Record, target *instance.OperationRecord, _ error) {
	r, _, stored, err := s.Helm.Current(ctx, ref)
	if err := cmp.Or(err, helmsync.Blocked(r, stored)); err != nil {
		return r, nil, err
	}
	if r.Revision > 0 && len(stored.History) == 0 {
		return r, nil, fault.Conflict.Errorf("%s was uninstalled beside Berth, and Helm has kept no revision to go back to: deploy it again", r.Name)
	}
	made, err := s.Operations.Revisions(ctx, r.ID)
	if err == nil {
		target, err = rollbackTarget(r, made, asked)
	}
	return r, target, err
}

// rollbackTarget is the revision asked for, or else the newest before the latest that ran.
func rollbackTarget(r instance.Record, made []*instance.OperationRecord, asked int) (*instance.OperationRecord, error) {
	i := slices.IndexFunc(made, func(op *instance.OperationRecord) bool {
		return op.Revision == asked || (asked == 0 && op.Revision < r.Revision && op.Succeeded() && op.Kind != instance.Stop)
	})
	switch {
	case i < 0 && asked == 0:
		return nil, fault.Invalid.Fieldf("revision", "%s has no earlier revision that ran", r.Name)
	case i < 0:
		return nil, fault.Invalid.Fieldf("revision", "the history of %s has no revision %d", r.Name, asked)
	case made[i].Kind == instance.Stop:
		return nil, fault.Invalid.Fieldf("revision", "revision %d only stopped %s: stop it again, or choose another", asked, r.Name)
	}
	return made[i], nil
}
