package health

import (
	"context"
	"errors"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/firstrun"
	"github.com/berth-sh/berth/internal/instance"
)

// announcer looks at the instances that have changed. It stores their notes, and tells the webhook in the same transaction.
type announcer struct{ Config }

// visit is what one look at an instance has found to store.
type visit struct {
	row      instance.Record
	notes    notes
	declared []declared
	verdict  verdict
	spell    spell
	// interruptions are announced also while an operation runs.
	interruptions interruptions
}

func (a announcer) visitAll(ctx context.Context, bindings []*binding) error {
	for _, b := range bindings {
		for _, t := range b.dueNow() {
			if v := b.visit(t); v != nil {
				stored, err := a.store(ctx, *v)
				if b.stored(t, stored, err); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// dueNow is none while the watches are stale, and all once they are current again.
func (b *binding) dueNow() []*tracked {
	stale := time.Since(b.confirmed()) > maxAge
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wasStale && !stale {
		for _, t := range b.instances {
			t.untold |= Records | Workloads
			b.due.Insert(t)
		}
	}
	if b.wasStale = stale; stale {
		return nil
	}
	return b.due.UnsortedList()
}

// visit returns nil unless there is something to store. The instance stays due while time alone may change that.
func (b *binding) visit(t *tracked) *visit {
	confirmed, now := b.confirmed(), time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.look(t, t.row.InstanceSummary, confirmed)
	if l.stale() {
		return nil
	}
	if l.restarted {
		t.untold |= Workloads
	}
	b.cluster.feed.publish(changeOf(t.row, t.untold))
	if t.untold = 0; l.lagging || l.facts.unread {
		return nil
	}
	v, waiting, changed := visit{row: t.row, notes: t.notes, declared: t.declared}, false, t.unsaved
	if !t.row.Busy() {
		var next announced
		t.spell = t.spell.after(l.verdict, t.row.OperationID, now)
		next, _, waiting = t.notes.announced.next(l.verdict, t.spell, now)
		v.verdict, v.spell, changed = l.verdict, t.spell, changed || next != t.notes.announced || lasts(l.state) && l.state != t.notes.State
	}
	v.interruptions = l.facts.interruptions
	if told, _ := t.notes.toldInterruptions.next(v.interruptions); told != t.notes.toldInterruptions {
		changed, waiting = true, true // Its end may be due next.
	}
	if t.unsaved = false; !waiting && !l.timed {
		b.due.Delete(t)
	}
	if !changed {
		return nil
	}
	return &v
}

func lasts(state instance.HealthState) bool {
	return state != "" && state != instance.Progressing && state != instance.Unknown
}

func (b *binding) stored(t *tracked, stored *notes, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.instances[t.row.Name] != t:
	case err != nil || stored == nil:
		t.unsaved = true
		b.due.Insert(t)
	default:
		outlines := t.notes.Outlines
		if t.notes.Outlines = stored.Outlines; t.notes.merge(*stored) {
			t.unsaved = true
			b.touch(t)
		}
		t.notes.Outlines = outlines
	}
}

// store returns the notes as they are stored afterwards, or nil if the instance's row has changed since it was read.
// The lock makes one replica the first, and the others find that it has announced.
func (a announcer) store(ctx context.Context, v visit) (result *notes, err error) {
	err = a.DB.Locked(ctx, "health/"+v.row.ID, func(ctx context.Context) error {
		row, errRow := a.Instances.Find(ctx, v.row.Ref())
		all, errNotes := notebook{a.DB}.read(ctx, `id = $1`, v.row.ID)
		if err := errors.Join(errRow, errNotes); err != nil || row.ID != v.row.ID || !row.UpdatedAt.Equal(v.row.UpdatedAt) {
			return err
		}
		n, stored := v.notes, all[row.ID]
		stored.Outlines = nil
		// What another replica has seen may change the verdict, which must then be made again.
		informed := n.merge(stored)
		if !informed {
			if err := a.tellInterruption(ctx, row, &n, v.interruptions); err != nil {
				return err
			}
		}
		if !informed && v.verdict.state != "" {
			if err := a.conclude(ctx, row, &n, v); err != nil {
				return err
			}
		}
		result = &n
		return notebook{a.DB}.write(ctx, row.ID, n.pruned(v.declared))
	})
	if fault.KindOf(err) == fault.NotFound || db.IsForeignKey(err) {
		return nil, nil
	}
	return result, err
}

func (a announcer) tellInterruption(ctx context.Context, row instance.Record, n *notes, all interruptions) error {
	var event string
	switch n.toldInterruptions, event = n.toldInterruptions.next(all); event {
	case "":
		return nil
	case interruptedEvent:
		return a.Notifier.Announce(ctx, row, event, "was interrupted: "+all.why())
	}
	return a.Notifier.Announce(ctx, row, event, "starts again after its interruption")
}

func (a announcer) conclude(ctx context.Context, row instance.Record, n *notes, v visit) error {
	now, news := db.Now(), false
	if lasts(v.verdict.state) && v.verdict.state != n.State {
		n.State, n.StateAt = v.verdict.state, now
		if n.State.Runs() {
			if err := firstrun.End(ctx, a.DB); err != nil {
				return err
			}
		}
	}
	if n.announced, news, _ = n.announced.next(v.verdict, v.spell, now); !news {
		return nil
	}
	known := past{row: row.InstanceSummary, inheritedAt: n.inheritedAt}
	op, err := a.Operations.Get(ctx, row.OperationID)
	if err != nil && !db.IsMissing(err) {
		return err
	}
	if err == nil && op.State == instance.Unsuccessful && op.Kind != instance.Adopt {
		known.failedAt = op.FinishedAt
	}
	switch {
	case known.covers(v.verdict, v.spell, now):
		return nil
	case v.verdict.assumed():
		return a.Notifier.Announce(ctx, row, "instance.ended", "has ended: "+v.verdict.reason)
	case v.verdict.state == instance.Completed:
		return a.Notifier.Announce(ctx, row, "instance.completed", "has completed")
	}
	return a.Notifier.Announce(ctx, row, "instance.degraded", "is degraded: "+v.verdict.reason)
}
