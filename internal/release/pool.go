package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/memory"
	"github.com/berth-sh/berth/internal/worker"
)

const (
	maxIdle  = 32
	idleTime = 30 * time.Second
)

// ErrOverLimit marks the death of a worker that another attempt would die of too.
var ErrOverLimit = errors.New("the chart passed a limit")

// Pool runs attempts in workers. Starting one costs more than a small install, so a worker that has
// succeeded is kept a short while, for the same tenant alone. The zero Pool is ready for use.
type Pool struct {
	// Memory, if set, may end idle workers sooner.
	Memory *memory.Budget

	mu   sync.Mutex
	idle []*idleWorker
}

type idleWorker struct {
	tenant  string
	process *worker.Process
}

// Run makes one attempt, and returns once its worker can send nothing more to the cluster. It passes on
// orders and hands each Phase to progress. An error means that the worker died before it answered.
func (p *Pool) Run(ctx context.Context, tenant string, request Request, orders <-chan Order, progress func(Report)) (result Report, err error) {
	process := p.take(func(idle *idleWorker) bool { return idle.tenant == tenant })
	if process == nil {
		if process, err = worker.Start(context.WithoutCancel(ctx), workerName, worker.Limits{Message: 8 << 20}, networkVariables()...); err != nil {
			return Report{}, err
		}
	}
	memory.Charge(ctx, process)
	spare := context.AfterFunc(ctx, process.Close)
	var instructing sync.WaitGroup
	ended := make(chan struct{})
	instructing.Go(func() { instruct(process, request, orders, ended) })
	result, err = await(process, progress)
	close(ended)
	// After any other outcome, Helm's goroutines may still be at work.
	if result.Outcome != Succeeded {
		process.Close()
	}
	instructing.Wait()
	if spare() && result.Outcome == Succeeded {
		p.keep(&idleWorker{tenant, process})
	}
	return result, err
}

// Close ends the idle workers.
func (p *Pool) Close() {
	for p.drop(func(*idleWorker) bool { return true }) {
	}
}

func (p *Pool) take(matches func(*idleWorker) bool) *worker.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, matches)
	if i < 0 {
		return nil
	}
	process := p.idle[i].process
	p.idle = slices.Delete(p.idle, i, i+1)
	p.Memory.Forget(process)
	return process
}

func (p *Pool) keep(kept *idleWorker) {
	end := func() { p.drop(func(idle *idleWorker) bool { return idle == kept }) }
	p.mu.Lock()
	p.idle = append(p.idle, kept)
	p.Memory.Keep(kept.process, 0, end)
	p.mu.Unlock()
	time.AfterFunc(idleTime, end)
	p.drop(func(*idleWorker) bool { return len(p.idle) > maxIdle })
}

// drop ends the oldest match, and reports whether there was one.
func (p *Pool) drop(matches func(*idleWorker) bool) bool {
	process := p.take(matches)
	if process != nil {
		process.Close()
	}
	return process != nil
}

// networkVariables let a worker reach a cluster the way that the server does.
func networkVariables() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return !slices.Contains([]string{"HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}, name)
	})
}

// instruct ignores its errors: they mean that the worker has gone, which Receive reports.
func instruct(process *worker.Process, request Request, orders <-chan Order, ended <-chan struct{}) {
	for err := process.Send(message{Request: &request}); err == nil; {
		select {
		case <-ended:
			return
		case order := <-orders:
			err = process.Send(message{Order: order})
		}
	}
}

func await(process *worker.Process, progress func(Report)) (Report, error) {
	for {
		var report Report
		if err := process.Receive(&report); err != nil {
			return Report{}, explain(err)
		}
		if report.Outcome != "" {
			return report, nil
		}
		progress(report)
	}
}

func explain(err error) error {
	if death, ok := errors.AsType[*worker.Death](err); ok {
		switch death.Cause {
		case worker.OutOfMemory, worker.StackOverflow, worker.TooMuchOutput:
			return fmt.Errorf("%w: %w", ErrOverLimit, err)
		}
	}
	return err
}
