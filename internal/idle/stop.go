package idle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/wording"
)

const (
	prepareTime    = 30 * time.Second
	preparedAtOnce = 8
)

// acceptFunc is the part of a stop that asks no cluster.
type acceptFunc = func(context.Context) error

// stop does the slow part first, and then looks once more. What fails here is tried again after the next reading.
func (m *Monitor) stop(ctx context.Context, cluster string, due []instance.Record) error {
	prepared := m.prepare(ctx, due)
	if len(prepared) == 0 {
		return nil
	}
	still, err := m.read(ctx, cluster)
	if err != nil {
		return err
	}
	for _, r := range still {
		if accept := prepared[r.ID]; accept != nil {
			failure := m.locked(ctx, cluster, func(ctx context.Context) error { return m.stopIfDue(ctx, r.Ref(), accept) })
			if !overtaken(failure) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

func (m *Monitor) prepare(ctx context.Context, due []instance.Record) map[string]acceptFunc {
	ctx, cancel := context.WithTimeout(ctx, prepareTime)
	defer cancel()
	accepts := make([]acceptFunc, len(due))
	var group errgroup.Group
	group.SetLimit(preparedAtOnce)
	for i, r := range due {
		group.Go(func() error {
			if accept, err := m.Stops.Prepare(ctx, r.Ref()); err == nil {
				accepts[i] = accept
			} else if !overtaken(err) {
				m.Log.Warn("could not stop an idle instance", "workspace", r.Workspace, "instance", r.Name, "error", err)
			}
			return nil
		})
	}
	_ = group.Wait() // Each has logged its own failure.
	prepared := map[string]acceptFunc{}
	for i, accept := range accepts {
		if accept != nil {
			prepared[due[i].ID] = accept
		}
	}
	return prepared
}

// overtaken is true where someone else has changed the instance first.
func overtaken(err error) bool {
	return errors.Is(err, fault.Conflict) || errors.Is(err, fault.NotFound)
}

// stopIfDue runs under the cluster's lock, so a keep is either seen here or comes too late. accept fails if any operation has come since.
func (m *Monitor) stopIfDue(ctx context.Context, ref instance.Ref, accept acceptFunc) error {
	r, s, err := m.current(ctx, ref)
	limits, limitsErr := m.Workspaces.IdleLimitsOn(ctx, r.Cluster)
	if err := cmp.Or(err, limitsErr); err != nil || !s.due() || s.Limit != limits[r.Workspace] {
		return err
	}
	if err := accept(ctx); err != nil {
		return err
	}
	if r, err = m.Instances.Find(ctx, ref); err != nil {
		return err
	}
	s.StopReason = fmt.Sprintf("its GPUs were idle for %s, and the workspace's idle limit is %s", s.idleFor(), wording.Duration(s.Limit))
	s.StoppedBy, s.StopsAt = r.OperationID, nil
	event := r.Event("", "idle-out")
	event.Details = map[string]string{"operation": r.OperationID, "reason": s.StopReason, "idleSince": s.Since.Format(time.RFC3339)}
	return cmp.Or(m.save(ctx, r, s), m.Audit.Record(ctx, event),
		m.Notifier.Announce(ctx, r, "instance.idled-out", "is being stopped, and its data is kept: "+s.StopReason))
}
