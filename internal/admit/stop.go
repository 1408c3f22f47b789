package admit

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
)

// Stops accepts stops and resumes.
type Stops struct{ *acceptor }

// Stop accepts the operation that takes an instance's pods away and keeps all else. It needs no check, since it asks for nothing.
func (s *Stops) Stop(ctx context.Context, ref instance.Ref, key string) (instance.Instance, error) {
	repeat := keyOf(ctx, key, instance.Stop, ref)
	return s.keys.once(ctx, repeat, func() (instance.Instance, error) {
		p, err := s.proposeStop(ctx, ref, repeat)
		if err != nil {
			return instance.Instance{}, err
		}
		return s.accept(ctx, p)
	})
}

// Prepare does the part of a stop that asks the cluster. accept does the rest, in the caller's transaction.
func (s *Stops) Prepare(ctx context.Context, ref instance.Ref) (accept func(context.Context) error, _ error) {
	p, err := s.proposeStop(ctx, ref, requestKey{})
	return func(ctx context.Context) error {
		_, err := s.accept(ctx, p)
		return err
	}, err
}

func (s *Stops) proposeStop(ctx context.Context, ref instance.Ref, key requestKey) (*proposal, error) {
	r, made, err := s.idleWithHistory(ctx, ref)
	if err != nil {
		return nil, err
	}
	if r.Status == instance.Stopped {
		return nil, fault.Conflict.Errorf("%s is already stopped", r.Name)
	}
	// What a failed revision holds may be what the cluster refuses, so the last one that ran is preferred.
	made = slices.DeleteFunc(made, func(op *instance.OperationRecord) bool { return op.Kind == instance.Stop })
	if len(made) == 0 {
		return nil, fault.Conflict.Errorf("%s has nothing on the cluster to stop", r.Name)
	}
	p, err := propose(ctx, r, instance.Stop, key, instance.Options{})
	if err != nil {
		return nil, err
	}
	return p, s.startFrom(ctx, p, made[max(slices.IndexFunc(made, (*instance.OperationRecord).Succeeded), 0)])
}

// Resume checks the revision that a stop started from and, if it would run, accepts the operation that brings it back.
func (s *Stops) Resume(ctx context.Context, ref instance.Ref, key string, options instance.Options) (instance.Instance, error) {
	repeat := keyOf(ctx, key, instance.Resume, ref, options)
	return s.keys.once(ctx, repeat, func() (instance.Instance, error) {
		r, made, err := s.idleWithHistory(ctx, ref)
		if err != nil {
			return instance.Instance{}, err
		}
		i := slices.IndexFunc(made, func(op *instance.OperationRecord) bool { return op.Revision == r.ResumeTo })
		if i < 0 {
			return instance.Instance{}, fault.Conflict.Errorf("%s is not stopped", r.Name)
		}
		return s.goBack(ctx, r, instance.Resume, repeat, options, made[i])
	})
}
