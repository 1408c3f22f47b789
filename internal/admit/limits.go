package admit

import (
	"context"
	"sync"

	"golang.org/x/time/rate"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/memory"
)

// Limits for one user on one replica. They leave room for a check on every pause in typing.
const (
	// checksAtOnce is for each cluster, so that a slow one holds up no other.
	checksAtOnce    = 2
	checksPerSecond = 5
	checkBurst      = 100
)

// checkCost is what a check usually needs, with its worker. One that needs more gets it while the budget lasts.
const checkCost = 64 << 20

// Turns bounds the checks and the renders that one user may ask for.
type Turns struct {
	memory  *memory.Budget
	running *gates
	rates   sync.Map
}

// NewTurns takes the memory for each turn from budget.
func NewTurns(budget *memory.Budget) *Turns {
	return &Turns{memory: budget, running: newGates(checksAtOnce)}
}

// Enter waits for one of the checks that asker may run at once, and then for the memory.
// The context that it returns ends with fault.Busy if the server needs that memory back.
func (t *Turns) Enter(ctx context.Context, asker string) (_ context.Context, leave func(), _ error) {
	leaveGate, err := t.running.enter(ctx, asker)
	if err != nil {
		return nil, nil, err
	}
	ctx, release, err := t.memory.Take(ctx, memory.Checks, asker, checkCost)
	if err != nil {
		leaveGate()
		return nil, nil, err
	}
	return ctx, func() {
		release()
		leaveGate()
	}, nil
}

var errTooMany = fault.TooMany.Errorf("too many checks: a user may ask for %d a second", checksPerSecond)

// of counts requests for a check, or refused deployments. Quotas bound the accepted ones.
func (t *Turns) of(name string) *rate.Limiter {
	limiter, _ := t.rates.LoadOrStore(name, rate.NewLimiter(checksPerSecond, checkBurst))
	return limiter.(*rate.Limiter)
}

// gates is a semaphore for each name, so that a queue at one holds up no other.
type gates struct {
	width  int
	byName sync.Map
}

func newGates(width int) *gates { return &gates{width: width} }

func (g *gates) enter(ctx context.Context, name string) (leave func(), err error) {
	found, _ := g.byName.LoadOrStore(name, make(chan struct{}, g.width))
	gate := found.(chan struct{})
	select {
	case gate <- struct{}{}:
		return func() { <-gate }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
