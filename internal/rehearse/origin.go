package rehearse

import (
	"context"

	"github.com/berth-sh/berth/internal/rehearse/scheduler"
)

// step makes the next world, and places its pods by a strategy.
type step func(context.Context, World, scheduler.ScoringStrategy) (World, error)

// origin is how a world came about. The nodes that earlier releases got are only the likeliest ones,
// so a release that fails beside them is also tried where the scheduler chose otherwise.
type origin struct {
	before World
	step   step
	// scored holds each such world, so that all the trials of a check share it.
	scored map[scheduler.ScoringStrategy]World
}

// from records that a step made w of the world before.
func (w World) from(before World, s step) World {
	w.origin = &origin{before: before, step: s, scored: map[scheduler.ScoringStrategy]World{}}
	return w
}

// edited takes a step that places no pod.
func (w World) edited(edit func(World) World) World {
	return edit(w).from(w, func(_ context.Context, w World, _ scheduler.ScoringStrategy) (World, error) { return edit(w), nil })
}

// scoredBy is the world as it would be had every pod since the snapshot been placed by a strategy.
func (w World) scoredBy(ctx context.Context, scoring scheduler.ScoringStrategy) (World, error) {
	o := w.origin
	if o == nil || scoring == scheduler.LeastAllocated {
		return w, nil
	}
	if other, known := o.scored[scoring]; known {
		return other, nil
	}
	other, err := o.before.scoredBy(ctx, scoring)
	if err == nil {
		other, err = o.step(ctx, other, scoring)
	}
	if err == nil {
		o.scored[scoring] = other
	}
	return other, err
}
