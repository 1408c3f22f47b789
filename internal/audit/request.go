package audit

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync"

	"github.com/berth-sh/berth/internal/db"
)

// Request is the event of a request that is still running. Each transaction of the request stores the event too,
// so that no crash can keep the change and lose the event.
type Request struct {
	log *Log

	mu    sync.Mutex
	event Event
	ended bool
	// pending are the changes of transactions that have not committed, and may never.
	pending map[*sql.Tx][]Change
}

type (
	requestKey struct{}
	stepKey    struct{}
)

// Begin stores nothing yet. It returns a context for Note and Identify.
func (l *Log) Begin(ctx context.Context, event Event) (context.Context, *Request) {
	event.ID, event.Time, event.Outcome = db.NewID(), db.Now(), Started
	r := &Request{log: l, event: event, pending: map[*sql.Tx][]Change{}}
	return context.WithValue(ctx, requestKey{}, r), r
}

// Start stores the event as started, which covers changes outside the database, and returns a context in which each
// write stores it as succeeded. Nothing is stored until there is an actor, since strangers could fill the disk.
func (r *Request) Start(ctx context.Context) (context.Context, error) {
	return r.log.db.BeforeCommit(ctx, r.storeWithChange), r.storeWithChange(Step(ctx))
}

// Step returns a context for writes that are only a part of the request's change, or mere bookkeeping.
// They store the event without calling it succeeded.
func Step(ctx context.Context) context.Context { return context.WithValue(ctx, stepKey{}, true) }

func (r *Request) storeWithChange(ctx context.Context) error {
	r.mu.Lock()
	tx := r.log.db.CurrentTx(ctx)
	event, ended, changes := r.copy(), r.ended, r.pending[tx]
	r.mu.Unlock()
	if ended || event.Actor == "" {
		return nil
	}
	if ctx.Value(stepKey{}) == nil {
		event.Outcome = Succeeded
	}
	event.Changes = append(event.Changes, changes...)
	if err := r.log.Record(ctx, event); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.event.Changes = append(r.event.Changes, changes...)
	delete(r.pending, tx)
	return nil
}

func (r *Request) add(ctx context.Context, changes []Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tx := r.log.db.CurrentTx(ctx); tx != nil {
		r.pending[tx] = append(r.pending[tx], changes...)
	} else {
		r.event.Changes = append(r.event.Changes, changes...)
	}
}

// End returns the finished event, for Log.Record. Work that outlives the request stores it no more.
func (r *Request) End(outcome Outcome, status int) Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended, r.event.Outcome, r.event.Status = true, outcome, status
	return r.copy()
}

func (r *Request) copy() Event {
	event := r.event
	event.Details, event.Changes = maps.Clone(event.Details), slices.Clone(event.Changes)
	return event
}

func edit(ctx context.Context, change func(*Event)) {
	if r, ok := ctx.Value(requestKey{}).(*Request); ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		change(&r.event)
	}
}

// Note adds a detail, such as the name of a thing being created, to the running request's event. Never pass it a secret.
// A note that is made before the change is stored with it.
func Note(ctx context.Context, key, value string) {
	edit(ctx, func(event *Event) {
		if event.Details == nil {
			event.Details = map[string]string{}
		}
		event.Details[key] = clip(value)
	})
}

// Identify names the actor of a request that began without one: a sign-in.
func Identify(ctx context.Context, actor string) {
	edit(ctx, func(event *Event) { event.Actor = actor })
}
