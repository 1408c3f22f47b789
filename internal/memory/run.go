package memory

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/worker"
)

const (
	// fillRate is about the most bytes of fresh memory that one core can fill in a millisecond.
	fillRate = 2 << 20
	// slack is the garbage that the server may keep, since giving it back costs a collection.
	slack = 128 << 20
)

// Run holds the server to its budget until ctx ends.
func (b *Budget) Run(ctx context.Context) {
	var chores sync.WaitGroup
	defer chores.Wait()
	// A running container can be resized.
	chores.Go(func() { wait.UntilWithContext(ctx, func(context.Context) { b.resize() }, 10*time.Second) })
	chores.Go(func() { b.giveBack(ctx) })
	for {
		// The next measurement comes before the workers can have filled what is left.
		period := time.Duration(b.enforce(time.Now())/fillRate/int64(runtime.GOMAXPROCS(0))) * time.Millisecond
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(period, 20*time.Millisecond), 500*time.Millisecond)):
		}
	}
}

func (b *Budget) resize() {
	size := b.size()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(size / 3 * 2)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stats.Size = size
}

// giveBack returns the server's garbage to the system. Left alone, Go would keep it for minutes after a burst.
func (b *Budget) giveBack(ctx context.Context) {
	atRest := b.own()
	wait.UntilWithContext(ctx, func(context.Context) {
		own := b.own()
		if atRest = min(atRest, own); own < atRest+min(slack, b.Stats().Size/8) {
			return
		}
		resting := b.resting()
		if resting {
			runtime.GC() // The buffers in a sync.Pool outlive one collection.
		}
		debug.FreeOSMemory()
		if resting && b.resting() {
			atRest = b.own()
		}
	}, 2*time.Second)
}

func (b *Budget) resting() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.taken[LargeRequests]+b.taken[Checks] == 0
}

func ownMemory() int64 {
	if resident := worker.UsageOf(os.Getpid()).Resident; resident > 0 {
		return resident
	}
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
