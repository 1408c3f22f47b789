package release

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"
)

var errLeaseEnded = errors.New("the worker's lease has ended")

// fence lets bytes through to the cluster only while the lease lasts. It is asked at each write to a
// socket, and by the wall clock, so a process or a machine that wakes from a pause sends nothing more.
type fence struct {
	until atomic.Int64
	// life ends with close, and takes the connections with it.
	life  context.Context
	close context.CancelFunc
}

func newFence() *fence {
	f := &fence{}
	f.life, f.close = context.WithCancel(context.Background())
	return f
}

func (f *fence) extend(until time.Time) { f.until.Store(until.UnixNano()) }

func (f *fence) open() bool { return f.life.Err() == nil && time.Now().UnixNano() < f.until.Load() }

func (f *fence) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(f.life, func() { _ = conn.Close() })
	return fencedConn{Conn: conn, fence: f}, nil
}

type fencedConn struct {
	net.Conn
	fence *fence
}

func (c fencedConn) Write(data []byte) (int, error) {
	if !c.fence.open() {
		return 0, errLeaseEnded
	}
	return c.Conn.Write(data)
}
