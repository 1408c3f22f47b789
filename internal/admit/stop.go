package admit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/helmsync"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/release"
)

// Stops accepts stops and resumes.
type Stops struct{ *acceptor }

// Stop accepts the operation that takes an instance's pods away and keeps all else. It needs no check, since it asks for nothing.
func (s *Stops) Stop(ctx context.Context, ref instance.Ref, key string) (instance.Instance, error) {
	repeat := keyOf(ctx, key, instance.Stop, ref)
	return s.keys.once(ctx, repeat, func() (instance.Instance, error) {
		if stopped, done, err := s.stopWaiting(ctx, ref, repeat); done || err != nil {
			return stopped, err
		}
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
	found, err := s.find(ctx, ref, instance.Stop)
	if err != nil {
		return nil, err
	}
	if found.Status == instance.Stopped {
		if state, err := s.Access.RunningState(ctx, found.place, ref.Name); err != nil || !state.Runs {
			return nil, cmp.Or(err, fault.Conflict.Errorf("%s is already stopped", ref.Name))
		}
	}
	p, err := s.propose(ctx, found, instance.Stop, key, instance.Options{})
	if err != nil {
		return nil, err
	}
	p.op.From = cmp.Or(p.op.From, found.Revision)
	return p, nil
}

// Resume checks what a stop has taken away and, if that would run, accepts the operation that brings it back.
func (s *Stops) Resume(ctx context.Context, ref instance.Ref, key string, request instance.ResumeRequest) (instance.Instance, error) {
	repeat := keyOf(ctx, key, instance.Resume, ref, request)
	return s.keys.once(ctx, repeat, func() (instance.Instance, error) {
		found, err := s.find(ctx, ref, instance.Resume)
		if err != nil {
			return instance.Instance{}, err
		}
		// The Helm program's upgrade ends a stop, but cannot undo all of it.
		if found.ResumeTo == 0 {
			if state, err := s.Access.RunningState(ctx, found.place, ref.Name); err != nil || !state.Stopped {
				return instance.Instance{}, cmp.Or(err, fault.Conflict.Errorf("%s is not stopped", ref.Name))
			}
		}
		p, err := s.propose(ctx, found, instance.Resume, repeat, request.Options)
		if err != nil {
			return instance.Instance{}, err
		}
		if p.expiry, err = s.nextExpiry(ctx, found.Record, request.Lifetime); err != nil {
			return instance.Instance{}, err
		}
		if err := s.allowWait(ctx, p, request.WaitOptions, pinned{Lifetime: request.Lifetime}); err != nil {
			return instance.Instance{}, err
		}
		return s.checkAndAccept(ctx, p, subject{verb: release.Resume, rollbackTo: p.op.From}, func(checked) {})
	})
}

// installed is an instance that has a release on its cluster, and on which no operation runs.
type installed struct {
	instance.Record
	place access.Place
	// made are the operations that made its revisions, newest first.
	made []*instance.OperationRecord
}

// find does not give up at a revision that Berth cannot take into its history: the GPUs must come back regardless.
func (s *Stops) find(ctx context.Context, ref instance.Ref, verb instance.Kind) (found installed, err error) {
	var stored access.HelmRecords
	if found.Record, _, stored, err = s.Helm.Current(ctx, ref); err != nil && !errors.Is(err, helmsync.ErrUnreadable) {
		return found, err
	}
	if found.Revision > 0 && !stored.Installed() {
		return found, fault.Conflict.Errorf("%s was uninstalled beside Berth, so there is nothing to %s: deploy it again, or uninstall it here too", ref.Name, verb)
	}
	found.place = stored.Place
	if found.made, err = s.Operations.Revisions(ctx, found.ID); err == nil && (found.Revision == 0 || len(found.made) == 0) {
		err = fault.Conflict.Errorf("%s has nothing on the cluster to %s", ref.Name, verb)
	}
	return found, err
}

// propose keeps the instance's chart and values. From is 0, unless an earlier version of Berth has stopped the instance
// with a revision: only a rollback to the one before takes that out of Helm's manifest again.
func (s *Stops) propose(ctx context.Context, found installed, kind instance.Kind, key requestKey, options instance.Options) (*proposal, error) {
	p, err := propose(ctx, found.Record, kind, key, options)
	if err != nil {
		return nil, err
	}
	source := slices.IndexFunc(found.made, func(op *instance.OperationRecord) bool { return op.Revision == found.ResumeTo })
	if source > 0 && slices.ContainsFunc(found.made[:source], func(op *instance.OperationRecord) bool { return op.Kind == instance.Stop }) {
		return p, s.startFrom(ctx, p, found.made[source])
	}
	err = s.startFrom(ctx, p, found.made[0])
	p.op.From = 0
	return p, err
}
