package idle

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/wording"
)

// read looks at a cluster, stores what it sees and announces. It returns the instances that this look finds due to be stopped.
func (m *Monitor) read(ctx context.Context, cluster string) (due []instance.Record, _ error) {
	l, err := m.look(ctx, cluster)
	if l == nil {
		return nil, err
	}
	// A cluster where nothing holds cards, or did, is spared the lock and the reading of all its instances.
	if len(l.pods) == 0 {
		if rows, err := m.rows(ctx, `i.cluster = $1 LIMIT 1`, cluster); len(rows) == 0 {
			return nil, err
		}
	}
	err = m.locked(ctx, cluster, func(ctx context.Context) error {
		records, recordsErr := m.Instances.Where(ctx, `cluster = $1`, cluster)
		rows, rowsErr := m.rows(ctx, `i.cluster = $1`, cluster)
		limits, limitsErr := m.Workspaces.IdleLimitsOn(ctx, cluster)
		if err := cmp.Or(recordsErr, rowsErr, limitsErr); err != nil {
			return err
		}
		states := map[string]state{}
		for _, row := range rows {
			states[row.id] = row.state
		}
		for _, r := range records {
			isDue, err := m.advance(ctx, r, states[r.ID], l.of(r), limits[r.Workspace])
			if err != nil {
				return err
			}
			if isDue {
				due = append(due, r)
			}
		}
		return nil
	})
	return due, err
}

func (m *Monitor) advance(ctx context.Context, r instance.Record, before state, seen sight, limit time.Duration) (due bool, _ error) {
	// Another replica's look may have overtaken this one. A reading from far ahead only shows a clock that was wrong.
	if lead := before.At.Sub(seen.at); lead > 0 && lead < instance.ReadingLife {
		return false, nil
	}
	next, announce := before.next(r, seen, limit)
	if before.Held == 0 && next.Held == 0 && before.KeptUntil == next.KeptUntil && before.StoppedBy == next.StoppedBy {
		return false, nil
	}
	if err := m.save(ctx, r, next); err != nil || !announce {
		return next.due(), err
	}
	r.GPUs = &next.GPUs
	return false, m.Notifier.Announce(ctx, r, "instance.idle", fmt.Sprintf("has left its GPUs idle for %s, and will be stopped in %s, at %s, unless it is used or kept",
		next.idleFor(), wording.Duration(next.StopsAt.Sub(next.At)), next.StopsAt.Format(instance.ExpiryLayout)))
}

func (s state) idleFor() string {
	length := s.Through.Sub(s.Since).Truncate(time.Second)
	if length > 10*time.Minute {
		length = length.Truncate(time.Minute)
	}
	return wording.Duration(length)
}
