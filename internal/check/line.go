package check

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/room"
	"github.com/berth-sh/berth/internal/snapshot"
)

// Line is the requests that wait for room on a cluster.
type Line interface {
	// Wants are in order of arrival. If the release has an entry itself, only those before it count.
	Wants(context.Context) ([]room.Want, error)
	// Quotas must have the namespaces of the Wants.
	Quotas(context.Context) (room.Quotas, error)
	Expiries(context.Context) ([]room.Expiry, error)
}

// line is what one check has read of the line.
type line struct {
	ahead []room.Want
	// cluster and gate are made when they are first needed.
	cluster *room.Cluster
	gate    *room.Gate
}

// readLine comes before the holds are read, so that a request that starts meanwhile is among the one or the other.
func (c *checker) readLine(ctx context.Context) (err error) {
	if c.Line != nil {
		c.line.ahead, err = ahead(ctx, c.Line, c.Namespace, c.Release)
	}
	return err
}

func ahead(ctx context.Context, l Line, namespace, release string) ([]room.Want, error) {
	wants, err := l.Wants(ctx)
	if own := slices.IndexFunc(wants, func(w room.Want) bool { return w.Namespace == namespace && w.Release == release }); own >= 0 {
		wants = wants[:own]
	}
	return slices.Clip(wants), err
}

func (c *checker) upgrades() bool { return c.history.running != nil && !c.Resume }

// presentRoom is the cluster as the line's arithmetic takes it.
func (c *checker) presentRoom(ctx context.Context, snap *snapshot.Snapshot) (room.Cluster, error) {
	if c.line.cluster == nil {
		present, err := presentRoom(ctx, snap, c.Namespace, c.Line, c.InFlight, len(c.line.ahead) > 0)
		if err != nil {
			return present, err
		}
		c.line.cluster = &present
	}
	return *c.line.cluster, nil
}

func presentRoom(ctx context.Context, snap *snapshot.Snapshot, namespace string, l Line, others InFlight, anyWaits bool) (present room.Cluster, err error) {
	present = room.Cluster{Snapshot: snap, Namespace: namespace}
	if others != nil {
		present.InFlight, err = others.Each(ctx)
	}
	if anyWaits && err == nil {
		present.Quotas, err = l.Quotas(ctx)
	}
	return present, err
}

// keepOrder adds to a rehearsal that has found room what the release would take from those that wait, or have only just started.
func (c *checker) keepOrder(ctx context.Context, a *attempt, played *rehearse.Result) error {
	anyStarting := c.holds.totals != nil && c.holds.totals.Waited
	if len(c.line.ahead) == 0 && !anyStarting || slices.ContainsFunc(played.Causes, lacksRoom) {
		return nil
	}
	if c.line.gate == nil {
		present, err := c.presentRoom(ctx, a.snapshot)
		if err != nil {
			return err
		}
		c.line.gate = room.NewGate(present, c.line.ahead)
	}
	played.Add(c.line.gate.Passes(room.Measure(played.Demand(ctx), c.upgrades()))...)
	return nil
}

func lacksRoom(found cause.Cause) bool {
	return found.Fails() && (found.Transient || found.InStage("quota", "schedule"))
}

// PassesLine tells by arithmetic whether the release would take what a request in line waits for, such as one that came during
// the check. For a release that lacks room itself, that is so if an earlier one wants the same room: its pending pods would get it first.
func (r *Result) PassesLine(ctx context.Context, l Line, others InFlight) (bool, error) {
	wants, err := ahead(ctx, l, r.Release.Namespace, r.Release.Name)
	if err != nil || len(wants) == 0 && r.emptied == nil {
		return false, err
	}
	present, err := presentRoom(ctx, r.Snapshot, r.Release.Namespace, l, others, len(wants) > 0)
	if err != nil {
		return false, err
	}
	gate := room.NewGate(present, wants)
	if r.emptied != nil {
		// Even one that can never run whole takes all that it can get.
		wish := room.Measure(r.emptied.Demand(ctx), r.upgrade)
		if wish.Tight = r.want != nil && r.want.Tight; len(gate.Passes(wish)) > 0 || room.Order(present, append(wants, wish))[len(wants)].Position > 1 {
			return true, nil
		}
	}
	return len(gate.Passes(room.Measure(r.rehearsed.Demand(ctx), r.upgrade))) > 0, nil
}
