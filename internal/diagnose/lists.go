package diagnose

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// keptTime is how long a list is kept after its last use, and bounds the age of one that need not be fresh.
const keptTime = 5 * time.Second

// Lists lets the looks at one namespace share what they must list in full. The zero value is ready, and nil shares nothing.
// A namespace has one tenant, so all who share a list could have read it.
type Lists struct {
	mu    sync.Mutex
	byKey map[string]*listing
}

type listing struct {
	// turn is held while the fields below are read or renewed.
	turn   chan struct{}
	expiry *time.Timer
	value  any
	began  time.Time
	took   time.Duration
}

func (l *Lists) listing(key string) *listing {
	l.mu.Lock()
	defer l.mu.Unlock()
	if found := l.byKey[key]; found != nil {
		found.expiry.Reset(keptTime)
		return found
	}
	if l.byKey == nil {
		l.byKey = map[string]*listing{}
	}
	l.byKey[key] = &listing{turn: make(chan struct{}, 1), expiry: time.AfterFunc(keptTime, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.byKey, key)
	})}
	return l.byKey[key]
}

// freshness is how old a shared list may be.
type freshness bool

const (
	// fresh was asked for after the look began.
	fresh freshness = true
	// recent may be ten times as old as it takes to get, so that getting it takes a tenth of the time at most.
	recent freshness = false
)

// shared makes one call serve all the looks that are waiting for it. They must not change what it gives.
func shared[T any](g *glance, namespace, what string, need freshness, call func(context.Context, metav1.ListOptions) (T, error)) func(context.Context, metav1.ListOptions) (T, error) {
	if g.Lists == nil {
		return call
	}
	return func(ctx context.Context, options metav1.ListOptions) (value T, err error) {
		l := g.Lists.listing(g.release.config.Host + " " + namespace + " " + what)
		select {
		case l.turn <- struct{}{}:
			defer func() { <-l.turn }()
		case <-ctx.Done():
			return value, ctx.Err()
		}
		oldest := g.began
		if need == recent {
			oldest = oldest.Add(-min(10*l.took, keptTime))
		}
		if l.began.After(oldest) {
			return l.value.(T), nil
		}
		began := time.Now()
		if value, err = call(ctx, options); err == nil {
			l.value, l.began, l.took = value, began, time.Since(began)
		}
		return value, err
	}
}
