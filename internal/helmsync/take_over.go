package helmsync

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/authz"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
)

// TakeOver marks as failed a revision that the Helm program has left unfinished, so that the instance can be changed again.
// Whether that program still runs cannot be seen, which is why Berth never does this by itself.
func (s *Follower) TakeOver(ctx context.Context, ref instance.Ref, request instance.TakeOverRequest) (instance.Instance, error) {
	r, _, stored, err := s.Current(ctx, ref)
	if err != nil {
		return instance.Instance{}, err
	}
	switch last := stored.Last(); {
	case r.Revision == 0 || !unfinished(last.Status):
		return instance.Instance{}, fault.Conflict.Errorf("%s has no unfinished revision to take over", r.Name)
	case request.Revision > 0 && request.Revision != last.Number:
		return instance.Instance{}, fault.Conflict.Fieldf("revision", "the unfinished revision of %s is %d, not %d: look at what changed", r.Name, last.Number, request.Revision)
	}
	if _, err := s.takeOver(ctx, r, stored); err != nil {
		return instance.Instance{}, err
	}
	// An uninstall makes no revision of its own, so nothing else records that this one has failed.
	if stored.Last().Number == r.Revision && r.Status != instance.Stopped {
		err = s.setStatus(ctx, r, instance.Failed)
	}
	if _, _, syncErr := s.Idle(ctx, ref); err != nil || syncErr != nil {
		return instance.Instance{}, cmp.Or(err, syncErr)
	}
	return s.Views.Get(ctx, ref)
}

func (s *Follower) takeOver(ctx context.Context, r instance.Record, stored access.HelmRecords) (access.HelmRecords, error) {
	last := stored.Last()
	audit.Note(ctx, "revision", strconv.Itoa(last.Number))
	return s.markFailed(ctx, r, stored, fmt.Sprintf("Helm left it %s, and %s took it over", last.Status, authz.CallerOf(ctx).Name))
}

// Blocked is the error for a request that must wait for someone else's revision, or nil.
func Blocked(r instance.Record, stored access.HelmRecords) error {
	last := stored.Last()
	if r.Revision == 0 || !last.Status.IsPending() {
		return nil
	}
	return fault.WithCommandLine(
		fault.Conflict.Errorf("revision %d of %s is %s, in an operation that began outside Berth. If that has ended, an owner can take it over", last.Number, r.Name, last.Status),
		"`berth take-over %s -w %s`", r.Name, r.Workspace)
}
