package operation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/pause"
	"github.com/berth-sh/berth/internal/release"
)

var errLeaseLost = errors.New("another attempt has taken over the operation")

// lease is one attempt's right to work on an operation.
type lease struct {
	*worker
	id      string
	attempt int
}

// claim gives errLeaseLost if the operation is final, or someone holds its lease.
func (w *worker) claim(ctx context.Context, id string) (*lease, error) {
	l := &lease{worker: w, id: id}
	err := w.DB.Tx(ctx, func(ctx context.Context) error {
		now := db.Now()
		var seconds int64
		if err := w.DB.Row(ctx, `UPDATE operations SET attempt = attempt + 1, state = $4, lease_until = $3, parked = FALSE
			WHERE id = $1 AND finished_at IS NULL AND lease_until <= $2 RETURNING attempt, timeout_seconds`,
			id, now, now.Add(w.Lease), instance.Running).Scan(&l.attempt, &seconds); err != nil {
			return err
		}
		return l.update(ctx, `deadline = coalesce(deadline, $3)`, now.Add(time.Duration(seconds)*time.Second))
	})
	if db.IsMissing(err) {
		return nil, errLeaseLost
	}
	return l, err
}

// update changes the operation only while this attempt is its latest. Its arguments begin at $3.
func (l *lease) update(ctx context.Context, assignments string, args ...any) error {
	changed, err := l.DB.Exec(ctx, `UPDATE operations SET `+assignments+` WHERE id = $1 AND attempt = $2 AND finished_at IS NULL`,
		append([]any{l.id, l.attempt}, args...)...)
	if err == nil && changed == 0 {
		return errLeaseLost
	}
	return err
}

// renew extends the lease and returns the worker's next order. The worker's time ends a third of a lease
// before anyone may take over, which covers requests still on their way and clocks that differ.
func (l *lease) renew(ctx context.Context) (order release.Order, err error) {
	now := db.Now()
	if err := l.update(ctx, `lease_until = $3`, now.Add(l.Lease)); err != nil {
		return order, err
	}
	var ended instance.Outcome
	if err := l.Operations.Read(ctx, l.id, "outcome", &ended); err != nil {
		return order, err
	}
	return release.Order{Until: now.Add(l.Lease * 2 / 3), Abort: ended.Cause}, nil
}

// keep renews the lease until ctx ends or the lease is lost. While the database is away the worker's time just runs out.
func (l *lease) keep(ctx context.Context, orders chan release.Order) error {
	for pause.For(ctx, min(time.Second, l.Lease/6)) {
		order, err := l.renew(ctx)
		if errors.Is(err, errLeaseLost) {
			return err
		}
		if err == nil {
			// Only the newest order matters.
			select {
			case <-orders:
			default:
			}
			orders <- order
		}
	}
	return ctx.Err()
}

// yield ends the lease, so that any replica may go on. The worker must have gone. If that is stored, it returns next for River.
func (l *lease) yield(ctx context.Context, progress string, next error) error {
	return cmp.Or(l.update(ctx, `lease_until = $3, progress = $4`, db.Now(), instance.Storable(progress)), next)
}
