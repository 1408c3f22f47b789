package audit

import (
	"context"
	"maps"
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
}

type (
	requestKey struct{}
	stepKey    struct{}
)

// Begin stores nothing yet. It returns a context for Note and Identify.
func (l *Log) Begin(ctx context.Context, event Event) (context.Context, *Request) {
	event.ID, event.Time, event.Outcome = db.NewID(), db.Now(), Started
	r := &Request{log: l, event: event}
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
	event, ended := r.copy(), r.ended
	r.mu.Unlock()
	if ended || event.Actor == "" {
		return nil
	}
	if ctx.Value(stepKey{}) == nil {
		event.Outcome = Succeeded
	}
	return r.log.Record(ctx, event)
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
	event.Details = maps.Clone(event.Details)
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
