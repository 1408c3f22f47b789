// Package memory holds a server and all its workers to one budget.
//
// Work takes a share before it begins, sized for what such work usually needs, and waits if there is no room.
// What a chart needs cannot be known beforehand, so the budget also measures its processes, and ends the largest when they pass it.
package memory

import (
	"cmp"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/berth-sh/berth/internal/worker"
)

const (
	// Min is the least budget in which a server and a few workers fit.
	Min = 256 << 20
	// unknownMachine is the budget where neither a container nor the machine tells its size.
	unknownMachine = 4 << 30
)

// Worker is a *worker.Process.
type Worker = worker.Measured

// Budget is the memory of one server. It holds nobody to it until Run is called.
type Budget struct {
	// size and own are asked again and again. They give the budget, and what the server's own process holds.
	size, own func() int64
	// patience is how long a holder's line may stand still before those in it are told that the server is busy.
	patience time.Duration

	mu    sync.Mutex
	stats Stats
	// base is what the server holds beyond the shares of its requests, such as the caches of clusters.
	base int64
	// promised is the cost of all shares, and promisedHere of those that are in the server and not in workers.
	promised, promisedHere int64
	taken                  [kinds]int64
	lines                  map[lineKey]*line
	running                map[Worker]*Share
	idle                   map[Worker]idler
}

// Stats are a budget's figures at its last measurement.
type Stats struct {
	// Size is the budget, and Used what the server and its workers hold, in bytes.
	Size, Used int64
	// Evictions counts the work that was ended for its memory, and Refusals the work that found no room in time.
	Evictions, Refusals int64
}

// New returns a budget of size bytes. Zero means the container's limit or, outside one, half of the machine's memory.
func New(size int64) *Budget {
	return newBudget(func() int64 { return sizeOf(size, memlimit.FromCgroup, memlimit.FromSystem) }, ownMemory)
}

func newBudget(size, own func() int64) *Budget {
	return &Budget{
		size: size, own: own, patience: 30 * time.Second, stats: Stats{Size: size()}, base: own(),
		lines: map[lineKey]*line{}, running: map[Worker]*Share{}, idle: map[Worker]idler{},
	}
}

// sizeOf never passes the container's limit, at which the kernel would kill the server itself.
func sizeOf(asked int64, container, machine memlimit.Provider) int64 {
	whole, _ := machine() // It is zero if unknown.
	if limit, err := container(); err == nil && limit > 0 && (limit < whole || whole == 0) {
		return min(cmp.Or(asked, int64(limit)), int64(limit))
	}
	return cmp.Or(asked, int64(whole/2), unknownMachine)
}

// Stats may be called at any time.
func (b *Budget) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stats
}

// ceiling leaves room for the kernel's own use, and for what workers grow by between two measurements.
func (b *Budget) ceiling() int64 { return b.stats.Size / 100 * 85 }
