package admit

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
	"github.com/berth-sh/berth/internal/helmsync"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/pause"
)

const (
	// cancelTime covers a worker that must be killed, and the attempt that then marks its revision.
	cancelTime = 30 * time.Second
	pollPeriod = 200 * time.Millisecond
)

// Removals accepts uninstalls, and cancels operations.
type Removals struct{ *acceptor }

// Uninstall cancels the running operation, if any, and accepts the one that removes the release and then the instance.
func (s *Removals) Uninstall(ctx context.Context, ref instance.Ref, key string, options instance.UninstallOptions) (instance.Instance, error) {
	repeat := keyOf(ctx, key, instance.Uninstall, ref, options)
	return s.keys.once(ctx, repeat, func() (instance.Instance, error) {
		current, err := s.Views.Get(ctx, ref)
		if err != nil {
			return current, err
		}
		if current.Action == instance.Uninstall && options == (instance.UninstallOptions{}) {
			s.Health.Fill(ctx, &current.InstanceSummary)
			return current, s.keys.remember(ctx, repeat, current)
		}
		if err := s.cancelAndWait(audit.Step(ctx), ref); err != nil {
			return instance.Instance{}, err
		}
		r, last, stored, err := s.Helm.Current(ctx, ref)
		if errors.Is(err, helmsync.ErrUnreadable) {
			err = nil
		}
		if err := cmp.Or(err, helmsync.Blocked(r, stored)); err != nil {
			return instance.Instance{}, err
		}
		p, err := propose(ctx, r, instance.Uninstall, repeat, instance.Options{})
		if err != nil {
			return instance.Instance{}, err
		}
		if err := s.startFrom(ctx, p, last); err != nil {
			return instance.Instance{}, err
		}
		p.op.From, p.op.SkipHooks, p.input.DeleteVolumes = 0, options.NoHooks, options.DeleteVolumes
		return s.accept(ctx, p)
	})
}

// Cancel asks that the running operation be given up. It then fails, and what it has applied stays. One that waits in line ends at once.
func (s *Removals) Cancel(ctx context.Context, ref instance.Ref) (instance.Instance, error) {
	r, op, err := s.Instances.Latest(ctx, ref)
	if err != nil {
		return instance.Instance{}, err
	}
	switch {
	case r.Busy():
		err = s.Queue.Cancel(ctx, r, op, cancelledBy(ctx))
	case r.Waiting != "":
		if err = s.cancelWait(ctx, r, cancelledBy(ctx)); errors.Is(err, instance.ErrNotWaiting) {
			return s.Cancel(ctx, ref)
		}
	default:
		err = fault.Conflict.Errorf("%s has no running operation", r.Name)
	}
	if err != nil {
		return instance.Instance{}, err
	}
	return s.Views.Get(ctx, ref)
}

func cancelledBy(ctx context.Context) string {
	return "cancelled by " + cmp.Or(authz.CallerOf(ctx).Name, "Berth")
}

// cancelAndWait returns after cancelTime at most. An operation that still runs then is for the caller to find.
func (s *Removals) cancelAndWait(ctx context.Context, ref instance.Ref) error {
	r, op, err := s.Instances.Latest(ctx, ref)
	if err != nil || !r.Busy() {
		return err
	}
	if err := s.Queue.Cancel(ctx, r, op, cancelledBy(ctx)); err != nil {
		return err
	}
	for start := time.Now(); err == nil && r.Busy() && time.Since(start) < cancelTime && pause.For(ctx, pollPeriod); {
		r, err = s.Instances.Find(ctx, ref)
	}
	return err
}

// RemoveAll uninstalls a workspace's instances on one cluster, or on all if cluster is empty, and waits until they are gone.
func (s *Removals) RemoveAll(ctx context.Context, actor, workspace, cluster string) error {
	names, err := s.Instances.Names(ctx, workspace, cluster)
	if err != nil {
		return err
	}
	ctx = authz.WithCaller(ctx, authz.Caller{Name: actor, Role: authz.Owner})
	if err := s.cancelWaits(ctx, workspace, cluster); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(16)
	for _, name := range names {
		group.Go(func() error {
			if err := s.remove(ctx, instance.Ref{Workspace: workspace, Name: name}); !errors.Is(err, fault.NotFound) {
				return fmt.Errorf("uninstall %s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// remove ends with fault.NotFound when all goes well.
func (s *Removals) remove(ctx context.Context, ref instance.Ref) error {
	current, err := s.Uninstall(ctx, ref, "", instance.UninstallOptions{})
	for err == nil && current.Busy() && pause.For(ctx, pollPeriod) {
		current, err = s.Views.Get(ctx, ref)
	}
	return cmp.Or(err, ctx.Err(), fault.Conflict.Errorf("%s", current.Operation.Cause))
}
