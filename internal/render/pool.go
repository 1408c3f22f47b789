package render

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/worker"
)

// maxIdle is how long a warm worker, and with it a tenant's values, stays in memory unused.
const maxIdle = 10 * time.Minute

// Pool keeps sessions warm for a server. A worker that has served one tenant never serves another,
// and schemas may not refer to files or URLs.
type Pool struct {
	size   int
	budget *memory.Budget

	mu     sync.Mutex
	idle   []*idleSession
	closed bool
	// spare has started, and has seen no chart.
	spare *worker.Process
}

type poolKey struct {
	tenant string
	digest [sha256.Size]byte
}

type idleSession struct {
	key     poolKey
	session *Session
	process *worker.Process
	expiry  *time.Timer
}

// NewPool keeps up to size idle sessions, each a process of some tens of megabytes, for as long as the budget can spare them.
func NewPool(size int, budget *memory.Budget) *Pool { return &Pool{size: size, budget: budget} }

// Acquire lends a session on the chart; Close gives it back. A chart on disk can change, so it is never kept.
func (p *Pool) Acquire(tenant string, source Source) *Session {
	key := poolKey{tenant, sha256.Sum256(source.Archive)}
	if source.Path != "" {
		return open(source, Options{}, p.takeSpare())
	}
	session := p.take(func(idle *idleSession) bool { return idle.key == key })
	if session == nil {
		session = open(source, Options{}, p.takeSpare())
	}
	session.fresh, session.busy = true, nil
	session.release = func() { p.keep(key, session) }
	return session
}

// take removes the most recently used match.
func (p *Pool) take(matches func(*idleSession) bool) *Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, idle := range slices.Backward(p.idle) {
		if matches(idle) {
			p.idle = slices.Delete(p.idle, i, i+1)
			idle.expiry.Stop()
			p.budget.Forget(idle.process)
			return idle.session
		}
	}
	return nil
}

func (p *Pool) takeSpare() *worker.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	spare := p.spare
	p.spare = nil
	return spare
}

func (p *Pool) keep(key poolKey, session *Session) {
	if session.process == nil {
		return
	}
	idle := &idleSession{key: key, session: session, process: session.process}
	p.mu.Lock()
	idle.expiry = time.AfterFunc(maxIdle, func() { p.drop(idle) })
	p.idle = append(p.idle, idle)
	p.budget.Keep(idle.process, session.held(), func() { p.drop(idle) })
	oldest, full := p.idle[0], p.closed || len(p.idle) > p.size
	if p.spare == nil && !p.closed {
		p.spare, _ = startWorker(nil) // Without a spare, the next session starts its own and reports why it cannot.
	}
	p.mu.Unlock()
	if full {
		p.drop(oldest)
	}
}

func (p *Pool) drop(unwanted *idleSession) {
	if session := p.take(func(idle *idleSession) bool { return idle == unwanted }); session != nil {
		session.Close()
	}
}

// Close ends the idle workers. Those on loan end when they come back.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	idle := slices.Clone(p.idle)
	p.mu.Unlock()
	for _, one := range idle {
		p.drop(one)
	}
	if spare := p.takeSpare(); spare != nil {
		spare.Close()
	}
}
