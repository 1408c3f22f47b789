package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/release"
)

const (
	// cancelTime covers a worker that must be killed, and the attempt that then marks its revision.
	cancelTime = 30 * time.Second
	pollPeriod = 200 * time.Millisecond
)

// Uninstall cancels the running operation, if any, and accepts the one that removes the release and then the instance.
func (s *Instances) Uninstall(ctx context.Context, ref Ref, key string, options UninstallOptions) (Instance, error) {
	repeat := keyOf(ctx, key, Uninstall, ref, options)
	return s.once(ctx, repeat, func() (Instance, error) {
		current, err := s.Get(ctx, ref)
		if err != nil {
			return current, err
		}
		if current.Status == Uninstalling && options == (UninstallOptions{}) {
			return current, s.remember(ctx, repeat, current)
		}
		if err := s.cancelAndWait(audit.Step(ctx), ref); err != nil {
			return Instance{}, err
		}
		r, last, err := s.idle(ctx, ref)
		if err != nil {
			return Instance{}, err
		}
		p, err := propose(ctx, r, Uninstall, repeat, Options{})
		if err != nil {
			return Instance{}, err
		}
		if err := s.startFrom(ctx, p, last); err != nil {
			return Instance{}, err
		}
		p.op.from, p.op.skipHooks, p.input.DeleteVolumes = 0, options.NoHooks, options.DeleteVolumes
		return s.accept(ctx, p)
	})
}

// Cancel asks that the running operation be given up. It then fails, and what it has applied stays.
func (s *Instances) Cancel(ctx context.Context, ref Ref) (Instance, error) {
	r, op, err := s.latest(ctx, ref)
	if err != nil {
		return Instance{}, err
	}
	if !r.Status.Pending() {
		return Instance{}, fault.Conflict.Errorf("%s has no running operation", r.Name)
	}
	if err := s.cancel(ctx, r, op); err != nil {
		return Instance{}, err
	}
	return s.Get(ctx, ref)
}

func (s *Instances) cancel(ctx context.Context, r record, op *operation) error {
	cause := "cancelled by " + cmp.Or(authz.CallerOf(ctx).Name, "Berth")
	if op.State == Queued {
		// As attempt 0 it ends here, however busy the workers are, unless one has claimed it since.
		unstarted := &run{lease: &lease{Instances: s, id: op.ID}, record: r, op: op}
		if err := unstarted.finish(ctx, release.Report{Outcome: release.Failed, Cause: cause}); !errors.Is(err, errLeaseLost) {
			return err
		}
	}
	return s.abort(ctx, op.ID, outcome{Cause: cause})
}

// cancelAndWait returns after cancelTime at most. An operation that still runs then is for the caller to find.
func (s *Instances) cancelAndWait(ctx context.Context, ref Ref) error {
	r, op, err := s.latest(ctx, ref)
	if err != nil || !r.Status.Pending() {
		return err
	}
	if err := s.cancel(ctx, r, op); err != nil {
		return err
	}
	for start := time.Now(); err == nil && r.Status.Pending() && time.Since(start) < cancelTime && pause(ctx, pollPeriod); {
		r, err = s.find(ctx, ref)
	}
	return err
}

// Forget removes an instance from Berth without asking its cluster, which may be gone for good.
// A running worker loses its lease, and Adopt marks the revision that it leaves pending.
func (s *Instances) Forget(ctx context.Context, ref Ref) error {
	deleted, err := s.DB.Exec(ctx, `DELETE FROM instances WHERE workspace = $1 AND name = $2`, ref.Workspace, ref.Name)
	if err == nil && deleted == 0 {
		return ref.missing()
	}
	return err
}

// RemoveAll uninstalls a workspace's instances on one cluster, or on all if cluster is empty, and waits until they are gone.
func (s *Instances) RemoveAll(ctx context.Context, actor, workspace, cluster string) error {
	names, err := s.Names(ctx, workspace, cluster)
	if err != nil {
		return err
	}
	ctx = authz.WithCaller(ctx, authz.Caller{Name: actor, Role: authz.Owner})
	var group errgroup.Group
	group.SetLimit(16)
	for _, name := range names {
		group.Go(func() error {
			if err := s.remove(ctx, Ref{Workspace: workspace, Name: name}); !errors.Is(err, fault.NotFound) {
				return fmt.Errorf("uninstall %s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// remove ends with fault.NotFound when all goes well.
func (s *Instances) remove(ctx context.Context, ref Ref) error {
	current, err := s.Uninstall(ctx, ref, "", UninstallOptions{})
	for err == nil && current.Status.Pending() && pause(ctx, pollPeriod) {
		current, err = s.Get(ctx, ref)
	}
	return cmp.Or(err, ctx.Err(), fault.Conflict.Errorf("%s", current.Operation.Cause))
}
