package admit

import (
	"context"
	"errors"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/operation"
)

// follow makes the proposal its instance's latest operation, and deals with one that waits: that is the proposal itself,
// or it gives way to a stop or an uninstall.
func (s *acceptor) follow(ctx context.Context, r *instance.Record, p *proposal) error {
	before := *r
	// An expiry may stop what an earlier resume has left running. The one that waits brings a lifetime of its own.
	outlasts := before.Waiting == instance.Resume && p.op.Kind == instance.Stop && p.op.Actor == ""
	if !outlasts {
		r.Waiting = ""
	}
	if err := s.Instances.Follow(ctx, r, p.op); err != nil {
		return err
	}
	switch {
	case p.entry != nil:
		// The check may have taken minutes.
		if _, err := s.Lines.Requesters.Caller(ctx, p.entry); err != nil {
			return err
		}
		return s.DropWait(ctx, p.op.ID)
	case outlasts:
		return s.Lines.Table.Outlast(ctx, before.Waited, before.OperationID, p.op.ID)
	case before.Waiting != "":
		return ignoreGone(s.cancelWait(ctx, before, "cancelled by the "+string(p.op.Kind)+" of its instance"))
	}
	return nil
}

func (s *acceptor) cancelWait(ctx context.Context, r instance.Record, cause string) error {
	return s.Queue.EndWait(ctx, r.Waited, &operation.Departure{Reason: operation.Cancelled, Cause: cause})
}

func ignoreGone(err error) error {
	if errors.Is(err, instance.ErrNotWaiting) {
		return nil
	}
	return err
}

// stopWaiting is all that a stop does to an instance that runs nothing, and waits to. It reports false of any other.
func (s *Stops) stopWaiting(ctx context.Context, ref instance.Ref, key requestKey) (stopped instance.Instance, done bool, err error) {
	r, err := s.Instances.Find(ctx, ref)
	if err != nil || r.Waiting == "" || r.Waiting != instance.Install && r.Status != instance.Stopped {
		return stopped, false, err
	}
	err = s.DB.Tx(ctx, func(ctx context.Context) (err error) {
		if err := s.cancelWait(ctx, r, cancelledBy(ctx)); err != nil {
			return err
		}
		if stopped, err = s.Views.Get(ctx, ref); err != nil {
			return err
		}
		return s.keys.remember(ctx, key, stopped)
	})
	return stopped, err == nil, ignoreGone(err)
}

// cancelWaits comes before a workspace's instances are uninstalled, whose room would start those that wait.
func (s *Removals) cancelWaits(ctx context.Context, workspace, cluster string) error {
	waiting, err := s.Instances.Where(ctx, `workspace = $1 AND $2 IN ('', cluster) AND id IN (SELECT instance FROM waits)`, workspace, cluster)
	for _, r := range waiting {
		err = errors.Join(err, ignoreGone(s.cancelWait(ctx, r, cancelledBy(ctx))))
	}
	return err
}
