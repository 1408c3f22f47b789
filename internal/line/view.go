package line

import (
	"context"
	"slices"

	"github.com/berth-sh/berth/internal/room"
)

// View is a cluster's line for one check.
type View struct {
	cluster *cluster
	// read is the line as the check saw it.
	read *roll
}

// For returns a view that has read nothing yet.
func (l *Lines) For(cluster string) *View { return &View{cluster: l.of(cluster), read: &roll{}} }

// Wants are those of the whole line, in the order of arrival.
func (v *View) Wants(ctx context.Context) ([]room.Want, error) {
	current, err := v.cluster.roll(ctx)
	if err != nil {
		return nil, err
	}
	v.read = current
	return current.wants, nil
}

// Quotas are those of every namespace.
func (v *View) Quotas(ctx context.Context) (room.Quotas, error) { return v.cluster.quotas(ctx) }

// Expiries are the cluster's next ones.
func (v *View) Expiries(ctx context.Context) ([]room.Expiry, error) { return v.cluster.expiries(ctx) }

// HasNewcomers reports whether one that is before an operation has joined, or wants something else, since the check read the line.
// All are before an operation that is not in line.
func (v *View) HasNewcomers(ctx context.Context, operation string) (bool, error) {
	current, err := v.cluster.roll(ctx)
	if err != nil {
		return false, err
	}
	ahead := current.entries
	if place, inLine := current.index[operation]; inLine {
		ahead = ahead[:place]
	}
	return slices.ContainsFunc(ahead, func(e *Entry) bool { return e.written > v.read.written }), nil
}

// Accelerators are the cards that wait on a cluster, by workspace and then by resource.
func (l *Lines) Accelerators(ctx context.Context, cluster string) (map[string]map[string]float64, error) {
	current, err := l.of(cluster).roll(ctx)
	if err != nil {
		return nil, err
	}
	sums := map[string]map[string]float64{}
	for _, e := range current.entries {
		for resource, cards := range e.Want.Accelerators {
			if sums[e.Workspace] == nil {
				sums[e.Workspace] = map[string]float64{}
			}
			sums[e.Workspace][resource] += cards
		}
	}
	return sums, nil
}
