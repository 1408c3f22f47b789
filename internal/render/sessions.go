package render

import (
	"crypto/sha256"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/worker"
)

// Sessions keeps sessions warm for a server. A worker that has served one tenant never serves another,
// and schemas may not refer to files or URLs.
type Sessions struct {
	idle worker.Pool[sessionKey, *Session]

	mu     sync.Mutex
	closed bool
	// spare has started, and has seen no chart.
	spare *worker.Process
}

type sessionKey struct {
	tenant string
	digest [sha256.Size]byte
}

// NewSessions keeps up to size idle sessions, each a process of some tens of megabytes, for as long as the budget can spare them.
func NewSessions(size int, budget *memory.Budget) *Sessions {
	return &Sessions{idle: worker.Pool[sessionKey, *Session]{Size: size, IdleTime: 10 * time.Minute, Budget: budget}}
}

// Acquire lends a session on the chart; Close gives it back. A chart on disk can change, so it is never kept.
func (s *Sessions) Acquire(tenant string, source Source) *Session {
	if source.Path != "" {
		return open(source, Options{}, s.takeSpare())
	}
	key := sessionKey{tenant, sha256.Sum256(source.Archive)}
	session, found := s.idle.Take(key)
	if !found {
		session = open(source, Options{}, s.takeSpare())
	}
	session.fresh, session.busy = true, nil
	session.release = func() {
		if session.process != nil {
			s.idle.Put(key, session.process, session, session.memorySize())
			s.startSpare()
		}
	}
	return session
}

func (s *Sessions) startSpare() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spare == nil && !s.closed {
		s.spare, _ = startWorker(nil) // Without a spare, the next session starts its own and reports why it cannot.
	}
}

func (s *Sessions) takeSpare() *worker.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	spare := s.spare
	s.spare = nil
	return spare
}

// Close ends the idle workers. Those on loan end when they come back.
func (s *Sessions) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.idle.Close()
	if spare := s.takeSpare(); spare != nil {
		spare.Close()
	}
}
