package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/berth-sh/berth/internal/fault"
)

// Kind is a kind of work. Each has a room of its own, so that work never waits for the end of what waits for it.
type Kind int

const (
	// SmallRequests, LargeRequests and Streams need memory in the server. So do Values, which a request takes once it has counted them.
	SmallRequests Kind = iota
	LargeRequests
	Streams
	Values
	// Checks and Operations need a worker.
	Checks
	Operations
	// Freeing is stops and uninstalls, for which other operations may be waiting.
	Freeing
	kinds
)

// sixteenths is the most that each kind gets of the spare memory. They add up to more, since not all are full at once.
var sixteenths = [kinds]int64{SmallRequests: 1, LargeRequests: 4, Streams: 1, Values: 4, Checks: 6, Operations: 8, Freeing: 4}

const (
	// maxWaiting bounds one holder's line, since even waiting takes a connection and its buffers.
	maxWaiting = 1000
	// maxSmall bounds one holder's small requests at once, since an answer can be large although its request is not.
	maxSmall = 16
	// modest is the most that work can cost and still be let in without room.
	modest = 64 << 20
)

var errNoRoom = fault.Busy.Errorf("the server is too busy: try again shortly")

// Share is one piece of work's part of the budget.
type Share struct {
	budget *Budget
	key    lineKey
	// cost is what the work is expected to need, and charged is what its room counts for it.
	cost, charged int64
	granted       chan struct{}
	interrupt     context.CancelCauseFunc
}

type lineKey struct {
	kind   Kind
	holder string
}

// line is one holder's work of one kind.
type line struct {
	held    int64
	running int64
	waiting []*Share
	// moved is when it was made, or last got a share.
	moved time.Time
}

type shareKey struct{}

// Take waits until there is room for work that is expected to need cost bytes, and fails with fault.Busy if none comes.
// The holder is whose work it is, a user or a workspace. The context is for the work, and for Charge.
func (b *Budget) Take(ctx context.Context, kind Kind, holder string, cost int64) (_ context.Context, release func(), _ error) {
	if size := b.Stats().Size; cost > max(size/2, modest) {
		return nil, nil, fault.TooLarge.Errorf("the request is too large for this server: it may need %d MiB of memory, and one request can have half of %d MiB", cost>>20, size>>20)
	}
	s := &Share{budget: b, key: lineKey{kind, holder}, cost: cost, granted: make(chan struct{})}
	work, interrupt := context.WithCancelCause(context.WithValue(ctx, shareKey{}, s))
	s.interrupt = interrupt
	if err := s.await(ctx); err != nil {
		s.release()
		return nil, nil, err
	}
	return work, s.release, nil
}

func (s *Share) await(ctx context.Context) error {
	b := s.budget
	for left := b.enqueue(s); left > 0; left = b.patienceLeft(s) {
		select {
		case <-s.granted:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(left):
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stats.Refusals++
	return errNoRoom
}

// enqueue returns how long the share may wait.
func (b *Budget) enqueue(s *Share) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lines[s.key] == nil {
		b.lines[s.key] = &line{moved: time.Now()}
	}
	l := b.lines[s.key]
	if len(l.waiting) >= maxWaiting {
		return 0
	}
	l.waiting = append(l.waiting, s)
	b.grant()
	return b.patience
}

// patienceLeft lets a share wait for as long as its holder's earlier work is being served.
func (b *Budget) patienceLeft(s *Share) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.patience - time.Since(b.lines[s.key].moved)
}

func (s *Share) release() {
	s.interrupt(nil)
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.running, func(_ Worker, of *Share) bool { return of == s })
	if l := b.lines[s.key]; l != nil {
		l.waiting = slices.DeleteFunc(l.waiting, func(other *Share) bool { return other == s })
		if s.charged > 0 {
			b.count(s, -1)
		}
		if s.charged = 0; l.running == 0 && len(l.waiting) == 0 {
			delete(b.lines, s.key)
		}
	}
	b.grant()
}

// grant serves first the holder who has least, and among equals the one who has gone longest without.
func (b *Budget) grant() {
	for {
		var next *line
		for _, l := range b.lines {
			if len(l.waiting) > 0 && b.fits(l) && (next == nil || cmp.Or(cmp.Compare(l.held, next.held), l.moved.Compare(next.moved)) < 0) {
				next = l
			}
		}
		if next == nil {
			return
		}
		s := next.waiting[0]
		s.charged = b.chargeFor(s)
		b.count(s, +1)
		next.waiting, next.moved = next.waiting[1:], time.Now()
		close(s.granted)
	}
}

// count adds a share to the books, or with sign -1 takes it out.
func (b *Budget) count(s *Share, sign int64) {
	l := b.lines[s.key]
	l.running += sign
	l.held += sign * s.charged
	b.taken[s.key.kind] += sign * s.charged
	b.promised += sign * s.cost
	if s.key.kind < Checks {
		b.promisedHere += sign * s.cost
	}
}

// fits lets a holder have no more than they leave free, so that there is room for whoever comes next.
// A kind of which nothing runs always gets one modest share: the server slows down, but never stands still.
func (b *Budget) fits(l *line) bool {
	s := l.waiting[0]
	charge, taken, free := b.chargeFor(s), b.taken[s.key.kind], b.spare()-b.promised
	switch {
	case s.key.kind == SmallRequests && l.running >= maxSmall:
		return false
	case s.cost <= modest && taken == 0:
		return true
	case s.cost > modest:
		free -= b.spare() / 8 // It leaves something for the modest.
	}
	return s.cost <= free && l.held+charge <= b.room(s.key.kind)-taken-charge
}

// chargeFor counts work that is too large for its room as so much that only one such runs at a time.
func (b *Budget) chargeFor(s *Share) int64 { return max(min(s.cost, b.room(s.key.kind)*2/5), 1) }

func (b *Budget) room(kind Kind) int64 { return b.spare() / 16 * sixteenths[kind] }

func (b *Budget) spare() int64 { return max(b.ceiling()-b.base, b.ceiling()/4) }
