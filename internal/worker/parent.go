package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/berth-sh/berth/internal/fault"
	"github.com/berth-sh/berth/internal/wording"
	"github.com/berth-sh/berth/internal/worker/spawn"
)

// Process is a running worker, as its parent sees it. The caller must Close it.
type Process struct {
	Conn
	child  *spawn.Child
	limits Limits
	kill   context.CancelCauseFunc
	// wait reaps the process, and gives io.EOF or its Death.
	wait func() error
	// largest is the size of the largest message received.
	largest atomic.Int64
}

// settings are the first message to a worker.
type settings struct {
	Limits Limits
	Env    []string
}

// Start runs this program again as the worker of that name; see Serve. The worker inherits no
// environment, is given env ("KEY=value") before its work begins, and is killed outright when ctx ends.
func Start(ctx context.Context, name string, limits Limits, env ...string) (*Process, error) {
	if unserved := os.Getenv(spawn.NameVariable); unserved != "" {
		// Without this, a program that forgot Serve would start itself for ever.
		return nil, fmt.Errorf("this program does not serve the worker %q", unserved)
	}
	child, err := spawn.Start(name)
	if errors.Is(err, syscall.ENOMEM) || errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return nil, fault.Busy.Errorf("this machine is too busy to start a worker, so try again: %s", err)
	}
	if err != nil {
		return nil, fmt.Errorf("starting the %s worker: %w", name, err)
	}
	p := &Process{child: child, limits: limits.withDefaults()}
	p.supervise(ctx)
	if err := p.Send(settings{p.limits, env}); err != nil {
		p.Close()
		return nil, fmt.Errorf("starting the %s worker: %w", name, err)
	}
	return p, nil
}

func (p *Process) supervise(ctx context.Context) {
	ctx, p.kill = context.WithCancelCause(ctx)
	context.AfterFunc(ctx, func() { _ = p.child.Kill() }) // It may have ended already.
	reason := make(chan string, 1)
	go func() { reason <- exitReason(p.child.Stderr) }()
	in := bufio.NewReader(p.child.Stdout)
	p.out = p.child.Stdin
	p.next = func() ([]byte, error) { return p.receive(in) }
	p.explain = func(error) error { return p.wait() }
	p.wait = sync.OnceValue(func() error { return p.reap(ctx, reason) })
}

func (p *Process) receive(in io.Reader) ([]byte, error) {
	data, err := readFrame(in, p.limits.Message)
	if errors.Is(err, errTooLarge) {
		p.kill(&Death{Cause: TooMuchOutput, Detail: fmt.Sprintf("the worker sent more than %d MiB at once", p.limits.Message>>20)})
	}
	if err != nil {
		return nil, p.wait()
	}
	p.largest.Store(max(p.largest.Load(), int64(len(data))))
	return data, nil
}

func (p *Process) reap(ctx context.Context, reason <-chan string) error {
	defer p.kill(nil)
	state, err := p.child.Wait()
	if err != nil {
		return err
	}
	cause := context.Cause(ctx)
	death, killed := errors.AsType[*Death](cause)
	switch {
	case killed:
	case state.Success():
		return io.EOF
	case cause != nil:
		death = &Death{Cause: Canceled, Detail: "the worker was stopped: " + cause.Error(), err: cause}
	default:
		death = diagnose(state, <-reason, p.limits)
	}
	death.CPU = state.UserTime() + state.SystemTime()
	return death
}

// Expire kills the worker for passing a limit on time that the caller keeps, such as one for each request.
func (p *Process) Expire(limit time.Duration) {
	p.kill(&Death{Cause: OutOfTime, Detail: "the worker did not finish within " + wording.Duration(limit)})
}

// Evict kills the worker because its parent needs the memory.
func (p *Process) Evict() {
	p.kill(&Death{Cause: Evicted, Detail: "the server was short of memory, and ended its largest worker"})
}

// Pid is the worker's process id.
func (p *Process) Pid() int { return p.child.Pid }

// Close kills the worker if it still runs, and returns once it has gone. It may be called at any time, and again.
func (p *Process) Close() {
	p.kill(nil)
	_ = p.wait() // Whoever cares why it ended has heard that from Receive.
	p.child.CloseStreams()
}
