package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/worker"
)

const (
	// Idle workers are kept for idleGrace whatever they hold, since a run of requests is served
	// faster by them. After that the most recently used stay, up to maxIdle or a quarter of the budget.
	idleGrace = 4 * time.Second
	maxIdle   = 448 << 20
	// usualWorker stands for a worker that the system does not measure.
	usualWorker = 64 << 20
	// decoded is how many times its size a worker's message takes in the server.
	decoded = 16
)

var errEvicted = fault.Busy.Errorf("the server is short of memory, and this needed the most: try again shortly, or ask an admin to give the server more")

// idler is a worker that is kept warm.
type idler struct {
	since time.Time
	// extra is what the server itself holds for it.
	extra int64
	drop  func()
}

// Charge counts a worker against the share in ctx, until that is released. Without a share it does nothing.
func Charge(ctx context.Context, w Worker) {
	s, ok := ctx.Value(shareKey{}).(*Share)
	if !ok {
		return
	}
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	if s.charged > 0 {
		s.budget.running[w] = s
	}
}

// Keep counts a worker as idle until Forget, with the extra bytes that the server holds for it.
// The budget calls drop when it wants that memory back. A nil Budget does nothing.
func (b *Budget) Keep(w Worker, extra int64, drop func()) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.running, w)
	b.idle[w] = idler{time.Now(), extra, drop}
}

// Forget undoes Keep.
func (b *Budget) Forget(w Worker) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.idle, w)
}

// reading is one measurement of the server and its workers.
type reading struct {
	running map[Worker]*Share
	idle    map[Worker]idler
	usage   map[Worker]worker.Usage
	// over is the bytes by which they pass the ceiling.
	over int64
}

// read asks the system without the lock, so that no request waits for that.
func (b *Budget) read() (r reading, idleRoom int64) {
	b.mu.Lock()
	r = reading{running: maps.Clone(b.running), idle: maps.Clone(b.idle), usage: map[Worker]worker.Usage{}}
	b.mu.Unlock()
	own := b.own()
	used := own
	for _, w := range slices.AppendSeq(slices.Collect(maps.Keys(r.running)), maps.Keys(r.idle)) {
		r.usage[w] = w.Usage()
		used += r.usage[w].Private
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stats.Used, b.base, r.over = used, max(own-b.promisedHere, 0), used-b.ceiling()
	b.grant()
	return r, min(maxIdle, b.stats.Size/4)
}

// enforce measures once, takes back what must be, and returns how far below the ceiling that leaves the server.
func (b *Budget) enforce(now time.Time) (headroom int64) {
	r, idleRoom := b.read()
	r.dropIdle(now, idleRoom)
	for r.over > 0 {
		s, size := r.largest()
		if s == nil {
			break
		}
		r.evict(s)
		r.over -= size
		b.mu.Lock()
		b.stats.Evictions++
		b.mu.Unlock()
	}
	return -r.over
}

func (r *reading) dropIdle(now time.Time, room int64) {
	size := func(w Worker) int64 { return cmp.Or(r.usage[w].Resident, usualWorker) + r.idle[w].extra }
	var held int64
	for w := range r.idle {
		held += size(w)
	}
	for _, w := range slices.SortedFunc(maps.Keys(r.idle), func(a, b Worker) int { return r.idle[a].since.Compare(r.idle[b].since) }) {
		if idle := r.idle[w]; r.over > 0 || held > room && now.Sub(idle.since) >= idleGrace {
			held, r.over = held-size(w), r.over-r.usage[w].Private
			go idle.drop() // It waits for the process to end.
		}
	}
}

// largest passes over work that keeps within its share, since that is not what the server is short of memory for.
func (r *reading) largest() (found *Share, most int64) {
	sizes := map[*Share]int64{}
	for w, s := range r.running {
		sizes[s] += r.usage[w].Private + decoded*r.usage[w].Sent
	}
	for s, size := range sizes {
		if size > s.cost && size > most {
			found, most = s, size
		}
	}
	return found, most
}

// evict kills a share's workers. A check ends as a whole, since it holds what its worker sent; an operation starts another worker.
func (r *reading) evict(s *Share) {
	if s.key.kind == Checks {
		s.interrupt(errEvicted)
	}
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	for w, of := range r.running {
		if of == s {
			delete(r.running, w)
			// It may have gone on to other work since it was measured.
			if s.budget.running[w] == s {
				delete(s.budget.running, w)
				w.Evict()
			}
		}
	}
}
