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

// ErrOverLimit marks the death of a worker that another attempt would die of too.
var ErrOverLimit = errors.New("the chart passed a limit")

// Runner runs attempts in workers. Starting one costs more than a small install, so a worker that has
// succeeded is kept a short while, for the same tenant alone.
type Runner struct {
	idle worker.Pool[string, *worker.Process]
}

// NewRunner takes the budget, if any, that may end idle workers sooner.
func NewRunner(budget *memory.Budget) *Runner {
	return &Runner{idle: worker.Pool[string, *worker.Process]{Size: 32, IdleTime: 30 * time.Second, Budget: budget}}
}

// Run makes one attempt, and returns once its worker can send nothing more to the cluster. It passes on
// orders and hands each Phase to progress. An error means that the worker died before it answered.
func (r *Runner) Run(ctx context.Context, tenant string, request Request, orders <-chan Order, progress func(Report)) (result Report, err error) {
	process, found := r.idle.Take(tenant)
	if !found {
		if process, err = worker.Start(context.WithoutCancel(ctx), workerName, worker.Limits{Message: 8 << 20}, networkVariables()...); err != nil {
			return Report{}, err
		}
	}
	memory.Charge(ctx, process)
	stopClosing := context.AfterFunc(ctx, process.Close)
	var sending sync.WaitGroup
	ended := make(chan struct{})
	sending.Go(func() { sendOrders(process, request, orders, ended) })
	result, err = await(process, progress)
	close(ended)
	// After any other outcome, Helm's goroutines may still be at work.
	if result.Outcome != Succeeded {
		process.Close()
	}
	sending.Wait()
	if stopClosing() && result.Outcome == Succeeded {
		r.idle.Put(tenant, process, process, 0)
	}
	return result, err
}

// Close ends the idle workers.
func (r *Runner) Close() { r.idle.Close() }

// networkVariables let a worker reach a cluster the way that the server does.
func networkVariables() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return !slices.Contains([]string{"HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}, name)
	})
}

// sendOrders ignores its errors: they mean that the worker has gone, which Receive reports.
func sendOrders(process *worker.Process, request Request, orders <-chan Order, ended <-chan struct{}) {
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
