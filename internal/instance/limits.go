package instance

import (
	"context"
	"sync"

	"golang.org/x/time/rate"

	"github.com/berth-sh/berth/internal/fault"
)

// Limits for one user on one replica. They leave room for a check on every pause in typing.
const (
	// checksAtOnce is for each cluster, so that a slow one holds up no other. Each check may take a worker's 1 GiB.
	checksAtOnce    = 2
	checksPerSecond = 5
	checkBurst      = 100
)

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
