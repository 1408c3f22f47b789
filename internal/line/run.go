package line

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// tick is how soon a replica acts on a change of a line or of its cluster.
const tick = 500 * time.Millisecond

// Retry checks a waiting operation in full, and starts it if it may. The error is an *operation.Departure if it never will,
// and instance.ErrNotWaiting if it has left the line. After any other, it is checked again.
type Retry func(context.Context, *Entry) (started bool, _ error)

// Run serves each cluster that has a line, until ctx ends. One that is slow holds up no other.
func (l *Lines) Run(ctx context.Context, retry Retry) {
	var served sync.Map
	var running sync.WaitGroup
	defer running.Wait()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// The dispatcher of operations reports a database that is away.
		names, _ := l.Table.clusters(ctx)
		for _, name := range names {
			if _, taken := served.LoadOrStore(name, true); !taken {
				running.Go(func() {
					defer served.Delete(name)
					newUsher(l.of(name), retry).run(ctx)
				})
			}
		}
	}, tick)
}
