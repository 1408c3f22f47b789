package expiry

import (
	"cmp"
	"context"
	"strings"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
)

// Extend makes an instance expire a lifetime from now, within its workspace's maximum. Once the expiry has stopped it, that is too late.
// With onlyLater, it refuses to bring an end forward.
func (e *Expiry) Extend(ctx context.Context, ref instance.Ref, lifetime string, onlyLater bool) (instance.Instance, error) {
	audit.Note(ctx, "lifetime", lifetime)
	r, err := e.Instances.Find(ctx, ref)
	if err != nil {
		return instance.Instance{}, err
	}
	if r.Waiting != "" && r.Revision == 0 {
		return instance.Instance{}, fault.Conflict.Errorf("%s waits in line, and its lifetime starts when it does: extend it then", r.Name)
	}
	binding, err := e.Workspaces.Binding(ctx, r.Workspace, r.Cluster)
	if err != nil {
		return instance.Instance{}, err
	}
	next, err := instance.ExpiryIn(binding, lifetime)
	if err != nil {
		return instance.Instance{}, err
	}
	if err := e.DB.Locked(ctx, "extend/"+ref.Workspace+"/"+ref.Name, func(ctx context.Context) error {
		// Someone else may have extended it since it was read.
		r, err := e.Instances.Find(ctx, ref)
		if err != nil {
			return err
		}
		if onlyLater && r.ExpiresAt != nil && next.At != nil && next.At.Before(*r.ExpiresAt) {
			return fault.Conflict.Fieldf("lifetime", "instance %s has a later end than that, so nothing was changed", ref.Name)
		}
		next.NoteChange(ctx, r)
		return cmp.Or(e.ifExpired(ctx, r, func(ctx context.Context) error { return e.tooLate(ctx, ref) }), e.Instances.SetExpiry(ctx, &r, next))
	}); err != nil {
		return instance.Instance{}, err
	}
	return e.Views.Get(ctx, ref)
}

// tooLate is nil for an instance that has expired and that Berth has not come to yet.
func (e *Expiry) tooLate(ctx context.Context, ref instance.Ref) error {
	r, op, err := e.Instances.Latest(ctx, ref)
	if err != nil {
		return err
	}
	state := "is being stopped. Resume it"
	switch {
	case r.Status == instance.Stopped:
		state = "is stopped. Resume it"
	case r.Action != instance.Stop && !strings.HasPrefix(op.Cause, expiredAt):
		return nil
	case r.Revision == 0 && op.Revision == 0:
		state = "was never installed. Deploy it again"
	}
	return fault.Conflict.Errorf("it is too late to extend %s: it expired at %s and %s, which starts a new lifetime", r.Name, r.ExpiresAt.Format(instance.ExpiryLayout), state)
}
