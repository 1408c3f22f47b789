package catalog

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	loadTimeout = 2 * time.Minute
	maxAge      = 5 * time.Minute
)

// How long a listing is kept, in multiples of the time that it took to load. A small registry
// nearby is thus always current, and nobody can keep the server busy reading a huge one.
const (
	whenBrowsing = 100
	whenMissing  = 3
)

// listingCache keeps the last listing of a registry, and lets concurrent callers share one load.
type listingCache[T any] struct {
	load   func(context.Context) (T, error)
	flight singleflight.Group

	mu     sync.Mutex
	value  T
	loaded time.Time
	took   time.Duration
}

func (r *listingCache[T]) get(ctx context.Context, loadTimes time.Duration) (value T, err error) {
	r.mu.Lock()
	value, fresh := r.value, time.Since(r.loaded) < min(loadTimes*r.took, maxAge)
	r.mu.Unlock()
	if fresh {
		return value, nil
	}
	select {
	case result := <-r.flight.DoChan("", func() (any, error) { return r.reload(context.WithoutCancel(ctx)) }):
		return result.Val.(T), result.Err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (r *listingCache[T]) reload(ctx context.Context) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	started := time.Now()
	value, err := r.load(ctx)
	if err == nil {
		r.mu.Lock()
		r.value, r.loaded, r.took = value, time.Now(), time.Since(started)
		r.mu.Unlock()
	}
	return value, err
}
