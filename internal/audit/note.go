package audit

import "context"

type eventKey struct{}

// Collect returns a context in which Note adds to event.
func Collect(ctx context.Context, event *Event) context.Context {
	return context.WithValue(ctx, eventKey{}, event)
}

// Note adds a detail, such as the name of a thing being created, to the running request's event. Never pass it a secret.
func Note(ctx context.Context, key, value string) {
	if event, ok := ctx.Value(eventKey{}).(*Event); ok {
		if event.Details == nil {
			event.Details = map[string]string{}
		}
		event.Details[key] = clip(value)
	}
}

// Identify names the actor of a request that began without one: a sign-in.
func Identify(ctx context.Context, actor string) {
	if event, ok := ctx.Value(eventKey{}).(*Event); ok {
		event.Actor = actor
	}
}
