package check

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// InFlight is what accepted operations hold of a cluster, other than the release's own.
type InFlight interface {
	// Totals are the sums, which suffice wherever room is plentiful. The quota is that of the release's namespace.
	Totals(context.Context) (held.Totals, error)
	// Each lists the holds. Those of other namespaces may lack their quota.
	Each(context.Context) ([]held.Hold, error)
}

// holds is what one check has read of the operations in flight.
type holds struct {
	totals *held.Totals
	each   *rehearse.InFlight
}

// rehearseBeside first plays a release alone. Only if the totals leave in doubt whether it also fits beside the
// operations in flight are their holds read one by one, and then all further attempts are played beside them.
func (c *checker) rehearseBeside(ctx context.Context, a *attempt, release rehearse.Release) (*rehearse.Result, error) {
	if c.holds.each == nil {
		world := c.world.WithSnapshot(a.snapshot)
		_, alone, err := world.Apply(ctx, release)
		if err != nil || c.InFlight == nil {
			return alone, err
		}
		if c.holds.totals == nil {
			totals, err := c.InFlight.Totals(ctx)
			if err != nil {
				return nil, err
			}
			c.holds.totals = &totals
		}
		// The amounts in a shortage, and the fix that is worked out from them, must count the holds too.
		short := slices.ContainsFunc(alone.Causes, func(found cause.Cause) bool { return found.Fails() && found.InStage("quota", "schedule") })
		if c.holds.totals.Empty() || !short && !alone.InCohort && alone.HasRoomBeside(*c.holds.totals) {
			return alone, nil
		}
		each, err := c.InFlight.Each(ctx)
		if err != nil {
			return nil, err
		}
		c.holds.each = world.WithInFlight(c.Namespace, each)
	}
	return c.holds.each.Apply(ctx, a.snapshot, release)
}

// Hold is what the release is to hold, if it is accepted.
func (r *Result) Hold() held.Hold {
	hold := r.rehearsed.Hold()
	hold.Namespace, hold.Release = r.Release.Namespace, r.Release.Name
	return hold
}

// FitsBeside tells by arithmetic whether what was checked also fits beside other operations in flight, such as those
// that were accepted during the check. If it does not, a new check can tell why.
func (r *Result) FitsBeside(ctx context.Context, others InFlight) (bool, error) {
	totals, err := others.Totals(ctx)
	if err != nil || r.rehearsed.HasRoomBeside(totals) {
		return err == nil, err
	}
	each, err := others.Each(ctx)
	if err != nil {
		return false, err
	}
	return rehearse.NewWorld(r.Snapshot).WithInFlight(r.Release.Namespace, each).HasRoomFor(ctx, r.rehearsed), nil
}
