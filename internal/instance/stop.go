package instance

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/fault"
)

// Stop accepts the operation that takes an instance's pods away and keeps all else. It needs no check, since it asks for nothing.
func (s *Instances) Stop(ctx context.Context, ref Ref, key string) (Instance, error) {
	repeat := keyOf(ctx, key, Stop, ref)
	return s.once(ctx, repeat, func() (Instance, error) {
		p, err := s.proposeStop(ctx, ref, repeat)
		if err != nil {
			return Instance{}, err
		}
		return s.accept(ctx, p)
	})
}

func (s *Instances) proposeStop(ctx context.Context, ref Ref, key requestKey) (*proposal, error) {
	r, made, err := s.idleWithHistory(ctx, ref)
	if err != nil {
		return nil, err
	}
	if r.Status == Stopped {
		return nil, fault.Conflict.Errorf("%s is already stopped", r.Name)
	}
	// What a failed revision holds may be what the cluster refuses, so the last one that ran is preferred.
	made = slices.DeleteFunc(made, func(op *operation) bool { return op.Kind == Stop })
	if len(made) == 0 {
		return nil, fault.Conflict.Errorf("%s has nothing on the cluster to stop", r.Name)
	}
	p, err := propose(ctx, r, Stop, key, Options{})
	if err != nil {
		return nil, err
	}
	return p, s.startFrom(ctx, p, made[max(slices.IndexFunc(made, (*operation).succeeded), 0)])
}

// Resume checks the revision that a stop started from and, if it would run, accepts the operation that brings it back.
func (s *Instances) Resume(ctx context.Context, ref Ref, key string, options Options) (Instance, error) {
	repeat := keyOf(ctx, key, Resume, ref, options)
	return s.once(ctx, repeat, func() (Instance, error) {
		r, made, err := s.idleWithHistory(ctx, ref)
		if err != nil {
			return Instance{}, err
		}
		i := slices.IndexFunc(made, func(op *operation) bool { return op.revision == r.resumeTo })
		if i < 0 {
			return Instance{}, fault.Conflict.Errorf("%s is not stopped", r.Name)
		}
		return s.goBack(ctx, r, Resume, repeat, options, made[i])
	})
}
