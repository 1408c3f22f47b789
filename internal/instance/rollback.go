package instance

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/report"
)

// Rollback checks an earlier revision and, if it would run, accepts the operation that goes back to it.
func (s *Instances) Rollback(ctx context.Context, ref Ref, key string, request RollbackRequest) (Instance, error) {
	repeat := keyOf(ctx, key, Rollback, ref, request)
	return s.once(ctx, repeat, func() (Instance, error) {
		r, made, err := s.idleWithHistory(ctx, ref)
		if err != nil {
			return Instance{}, err
		}
		target, err := rollbackTarget(r, made, request.Revision)
		if err != nil {
			return Instance{}, err
		}
		return s.goBack(ctx, r, Rollback, repeat, request.Options, target)
	})
}

// PreviewRollback is the check that Rollback would make. It applies nothing.
func (s *Instances) PreviewRollback(ctx context.Context, ref Ref, request RollbackRequest) (*report.Report, error) {
	if !s.limits.of(authz.CallerOf(ctx).Name).Allow() {
		return nil, errTooMany
	}
	r, made, err := s.idleWithHistory(ctx, ref)
	if err != nil {
		return nil, err
	}
	target, err := rollbackTarget(r, made, request.Revision)
	if err != nil {
		return nil, err
	}
	flight, err := s.othersInFlight(ctx, r)
	if err != nil {
		return nil, err
	}
	result, err := s.checkOnCluster(ctx, r, subject{verb: release.Rollback, rollbackTo: target.revision}, flight)
	if err != nil {
		return nil, err
	}
	return result.Report, nil
}

// rollbackTarget is the revision asked for, or else the newest before the latest that ran.
func rollbackTarget(r record, made []*operation, asked int) (*operation, error) {
	i := slices.IndexFunc(made, func(op *operation) bool {
		return op.revision == asked || (asked == 0 && op.revision < r.Revision && op.succeeded() && op.Kind != Stop)
	})
	switch {
	case i < 0 && asked == 0:
		return nil, fault.Invalid.Fieldf("revision", "%s has no earlier revision that ran", r.Name)
	case i < 0:
		return nil, fault.Invalid.Fieldf("revision", "the history of %s has no revision %d", r.Name, asked)
	case made[i].Kind == Stop:
		return nil, fault.Invalid.Fieldf("revision", "revision %d only stopped %s: stop it again, or choose another", asked, r.Name)
	}
	return made[i], nil
}

func (s *Instances) goBack(ctx context.Context, r record, kind Kind, key requestKey, options Options, target *operation) (Instance, error) {
	p, err := propose(ctx, r, kind, key, options)
	if err != nil {
		return Instance{}, err
	}
	if p.expiry, err = s.nextExpiry(ctx, r, ""); err != nil {
		return Instance{}, err
	}
	if err := s.startFrom(ctx, p, target); err != nil {
		return Instance{}, err
	}
	return s.checkAndAccept(ctx, p, subject{verb: verbs[kind], rollbackTo: target.revision}, func(checked) {})
}

// startFrom gives the proposal an earlier operation's chart and values.
func (s *Instances) startFrom(ctx context.Context, p *proposal, earlier *operation) error {
	p.op.from, p.op.content = earlier.revision, earlier.content
	p.op.content.Report = nil
	return s.readColumn(ctx, earlier.ID, "origins", &p.origins)
}

func (s *Instances) idleWithHistory(ctx context.Context, ref Ref) (record, []*operation, error) {
	r, _, err := s.idle(ctx, ref)
	if err != nil {
		return r, nil, err
	}
	made, err := s.revisions(ctx, r)
	return r, made, err
}
