package worker

import (
	"slices"
	"sync"
	"time"
)

// Measured is a *Process, as a budget sees it.
type Measured interface {
	Usage() Usage
	Evict()
}

// Budget accounts for the memory of idle workers. It calls drop when it wants a worker's memory back.
type Budget interface {
	Keep(w Measured, extra int64, drop func())
	Forget(w Measured)
}

// Pool keeps idle workers, each with the State that its user needs to go on with it.
// A worker is handed out only for the Key under which it was put, so a key that names a tenant keeps tenants apart.
type Pool[Key comparable, State any] struct {
	// Size is the most idle workers. Beyond it, the one that has been idle longest ends.
	Size int
	// IdleTime is how long an unused worker, and with it a tenant's data, stays in memory.
	IdleTime time.Duration
	// Budget is required, and may end idle workers sooner.
	Budget Budget

	mu     sync.Mutex
	idle   []*idleWorker[Key, State]
	closed bool
}

type idleWorker[Key comparable, State any] struct {
	key     Key
	state   State
	process *Process
	expiry  *time.Timer
}

// Take removes the worker that was put last under the key, and returns its state.
func (p *Pool[Key, State]) Take(key Key) (state State, found bool) {
	if idle := p.remove(func(idle *idleWorker[Key, State]) bool { return idle.key == key }); idle != nil {
		return idle.state, true
	}
	return state, false
}

// Put hands a worker over to the pool. Its state takes about stateSize bytes in this process.
func (p *Pool[Key, State]) Put(key Key, process *Process, state State, stateSize int64) {
	idle := &idleWorker[Key, State]{key: key, state: state, process: process}
	drop := func() { p.drop(idle) }
	p.mu.Lock()
	idle.expiry = time.AfterFunc(p.IdleTime, drop)
	p.idle = append(p.idle, idle)
	p.Budget.Keep(process, stateSize, drop)
	var surplus []*idleWorker[Key, State]
	if p.closed {
		surplus = append(surplus, idle)
	} else if len(p.idle) > p.Size {
		surplus = slices.Clone(p.idle[:len(p.idle)-p.Size])
	}
	p.mu.Unlock()
	p.drop(surplus...)
}

// Len is the number of idle workers.
func (p *Pool[Key, State]) Len() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle)
}

// Close ends the idle workers, and any that are put later.
func (p *Pool[Key, State]) Close() {
	p.mu.Lock()
	p.closed = true
	idle := slices.Clone(p.idle)
	p.mu.Unlock()
	p.drop(idle...)
}

// drop ends those of the workers that nobody has taken since.
func (p *Pool[Key, State]) drop(workers ...*idleWorker[Key, State]) {
	for _, unwanted := range workers {
		if p.remove(func(idle *idleWorker[Key, State]) bool { return idle == unwanted }) != nil {
			unwanted.process.Close()
		}
	}
}

func (p *Pool[Key, State]) remove(matches func(*idleWorker[Key, State]) bool) *idleWorker[Key, State] {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, idle := range slices.Backward(p.idle) {
		if matches(idle) {
			p.idle = slices.Delete(p.idle, i, i+1)
			idle.expiry.Stop()
			p.Budget.Forget(idle.process)
			return idle
		}
	}
	return nil
}
