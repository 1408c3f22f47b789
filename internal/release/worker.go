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

	"github.com/berth-sh/berth/internal/worker"
)

const (
	workerName = "release"
	// abortTime is how long Helm gets to fail by itself, which lets it honour its hooks' delete policies.
	abortTime = 10 * time.Second
)

// ErrOverLimit marks the death of a worker that another attempt would die of too.
var ErrOverLimit = errors.New("the chart passed a limit")

// Run makes one attempt in a new worker, and returns once that worker has gone. It passes on
// orders and hands each Phase to progress. An error means that the worker died before it answered.
func Run(ctx context.Context, request Request, orders <-chan Order, progress func(Report)) (Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	process, err := worker.Start(ctx, workerName, worker.Limits{Message: 8 << 20}, networkVariables()...)
	if err != nil {
		return Report{}, err
	}
	defer process.Close()
	go instruct(ctx, process, request, orders)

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

// networkVariables let a worker reach a cluster the way that the server does.
func networkVariables() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return !slices.Contains([]string{"HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}, name)
	})
}

// instruct ignores its errors: they mean that the worker has gone, which Receive reports.
func instruct(ctx context.Context, process *worker.Process, request Request, orders <-chan Order) {
	for err := process.Send(request); err == nil; {
		select {
		case <-ctx.Done():
			return
		case order := <-orders:
			err = process.Send(order)
		}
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

// ServeIfWorker returns at once unless Run started this process. Call it first in main, and in TestMain.
func ServeIfWorker() { worker.Serve(workerName, serve) }

func serve(conn *worker.Conn) error {
	a := &attempt{}
	if err := conn.Receive(&a.Request); err != nil {
		return err
	}
	lease, ended := &fence{}, make(chan error, 1)
	var once sync.Once
	a.report = func(report Report) {
		if report.Outcome == "" {
			_ = conn.Send(report)
			return
		}
		// Helm's goroutines run on until the process is gone, and must do nothing more.
		lease.close()
		once.Do(func() { ended <- conn.Send(report) })
	}
	a.follow(conn, lease)
	go func() {
		if err := a.connect(lease); err != nil {
			a.report(Report{Outcome: Interrupted, Cause: err.Error()})
			return
		}
		a.report(a.run())
	}()
	return <-ended
}

// follow obeys the request's order, and each later one as it comes.
func (a *attempt) follow(conn *worker.Conn, lease *fence) {
	ctx, abort := context.WithCancelCause(context.Background())
	a.ctx = ctx
	obey := func(order Order) {
		lease.extend(order.Until)
		if order.Abort != "" {
			abort(errors.New(order.Abort))
		}
	}
	obey(a.Order)
	context.AfterFunc(ctx, func() {
		time.Sleep(abortTime)
		a.report(Report{Outcome: Interrupted, Cause: "Helm did not stop in time"})
	})
	go func() {
		for order := (Order{}); conn.Receive(&order) == nil; {
			obey(order)
		}
	}()
}
