package idle

import (
	"context"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/wording"
)

const maxKeep = 7 * 24 * time.Hour

// Keep calls off an announced stop, and lets none be announced for a time from now. A time of 0 ends that.
func (m *Monitor) Keep(ctx context.Context, ref instance.Ref, asked string) (instance.Instance, error) {
	length, err := time.ParseDuration(asked)
	if err != nil || length < 0 || length > maxKeep {
		return instance.Instance{}, fault.Invalid.Fieldf("for", "an instance is kept for a time such as 90m or 8h, and for at most %s", wording.Duration(maxKeep))
	}
	audit.Note(ctx, "for", asked)
	r, err := m.Instances.Find(ctx, ref)
	if err == nil {
		err = m.locked(ctx, r.Cluster, func(ctx context.Context) error { return m.keep(ctx, ref, length) })
	}
	if err != nil {
		return instance.Instance{}, err
	}
	return m.Views.Get(ctx, ref)
}

func (m *Monitor) keep(ctx context.Context, ref instance.Ref, length time.Duration) error {
	r, s, err := m.current(ctx, ref)
	switch {
	case err != nil:
		return err
	case r.StopReason != "":
		return fault.Conflict.Errorf("it is too late to keep %s: Berth has stopped it because %s. Its data is kept, so resume it", r.Name, r.StopReason)
	case r.Status == instance.Stopped || r.Action == instance.Stop:
		return fault.Conflict.Errorf("%s is stopped, so there is nothing to keep: resume it first", r.Name)
	}
	before := s.KeptUntil
	if s.KeptUntil = nil; length > 0 {
		s.KeptUntil, s.StopsAt = new(db.Now().Add(length)), nil
	}
	var diff audit.Diff
	diff.Text("keptUntil", timeText(before), timeText(s.KeptUntil))
	diff.Note(ctx)
	return m.save(ctx, r, s)
}

func timeText(at *time.Time) string {
	if at == nil {
		return ""
	}
	return at.Format(time.RFC3339)
}
