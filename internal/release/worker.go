package release

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/worker"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

const (
	workerName = "release"
	// abortTime is how long Helm gets to fail by itself, which lets it honour its hooks' delete policies.
	abortTime = 10 * time.Second
)

// message begins an attempt, or else is an order for the latest one.
type message struct {
	Request *Request
	Order   Order
}

// ServeIfWorker returns at once unless a Runner started this process. Call it first in main, and in TestMain.
func ServeIfWorker() { worker.Serve(workerName, serve) }

// serve goes on until the server ends the process.
func serve(conn *worker.Conn) error {
	var obey func(Order)
	for {
		var next message
		if err := conn.Receive(&next); err != nil {
			return err
		}
		if next.Request != nil {
			obey = begin(conn, *next.Request)
		} else {
			obey(next.Order)
		}
	}
}

// begin starts an attempt, with a lease and connections of its own, and returns what takes its later orders.
func begin(conn *worker.Conn, request Request) (obey func(Order)) {
	ctx, abort := context.WithCancelCause(context.Background())
	lease := newFence()
	a := &attempt{Request: request, ctx: ctx, began: time.Now(), report: reporter(conn, lease)}
	obey = func(order Order) {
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
		var err error
		if a.kinds, err = kinds.FromDescriptions(a.Descriptions); err == nil {
			err = a.connect(lease)
		}
		if err != nil {
			a.report(Report{Outcome: Interrupted, Cause: err.Error()})
			return
		}
		a.report(a.run())
	}()
	return obey
}

// reporter ends the attempt at its first outcome: whatever is left of it then reaches neither the cluster nor the server.
func reporter(conn *worker.Conn, lease *fence) func(Report) {
	var (
		mu    sync.Mutex
		ended bool
	)
	return func(report Report) {
		mu.Lock()
		defer mu.Unlock()
		if ended {
			return
		}
		if ended = report.Outcome != ""; ended {
			lease.close()
		}
		_ = conn.Send(report) // It fails only if the server has gone, and this process then ends too.
	}
}
