package instance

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

// What a check and an operation usually need, with their workers. One that needs more gets it while the budget lasts.
const (
	checkCost     = 64 << 20
	operationCost = 32 << 20
)

// enterCheck waits for one of the checks that asker may run at once, and then for the memory.
// The context that it returns ends with fault.Busy if the server needs that memory back.
func (s *Instances) enterCheck(ctx context.Context, asker string) (_ context.Context, leave func(), _ error) {
	leaveGate, err := s.limits.running.enter(ctx, asker)
	if err != nil {
		return nil, nil, err
	}
	ctx, release, err := s.Memory.Take(ctx, memory.Checks, asker, checkCost)
	if err != nil {
		leaveGate()
		return nil, nil, err
	}
	return ctx, func() {
		release()
		leaveGate()
	}, nil
}

// takeMemory waits for the memory of an operation's worker.
func (s *Instances) takeMemory(ctx context.Context, job operationJob) (_ context.Context, release func(), _ error) {
	kind := memory.Operations
	if job.lane() != job.Cluster {
		kind = memory.Freeing
	}
	return s.Memory.Take(ctx, kind, job.Workspace, operationCost)
}

type checkLimits struct {
	running *gates
	rates   sync.Map
}

var errTooMany = fault.TooMany.Errorf("too many checks: a user may ask for %d a second", checksPerSecond)

// of counts requests for a check, or refused deployments. Quotas bound the accepted ones.
func (l *checkLimits) of(name string) *rate.Limiter {
	limiter, _ := l.rates.LoadOrStore(name, rate.NewLimiter(checksPerSecond, checkBurst))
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
