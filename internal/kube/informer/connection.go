package informer

import (
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// replayTime is what a watch that is taken up again gets to deliver what it missed, or to say that it cannot.
const replayTime = time.Second

// connection follows an informer's requests.
type connection struct {
	mu      sync.Mutex
	failure error
	// listingSince is zero once the latest list has been stored, and streaming says that it came as a watch.
	listingSince time.Time
	streaming    bool
	// open is the watch that runs, or nil.
	open      *stream
	confirmed time.Time
}

// Failure is the error of the latest request, or nil.
func (c *connection) Failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure
}

// Synced reports whether the first list has been stored.
func (c *connection) Synced() bool { return !c.Confirmed().IsZero() }

// Confirmed is the latest time at which the objects are known to have been the cluster's.
func (c *connection) Confirmed() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.confirmed
}

// Confirm says that the cluster has answered a request that was sent at a time. A quiet watch looks like one that
// hangs, so only that shows that a watch which has been open since before then has missed nothing.
func (c *connection) Confirm(sent time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open != nil && c.open.since.Before(sent) && c.listingSince.IsZero() && sent.After(c.confirmed) {
		c.confirmed = sent
	}
}

func (c *connection) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *connection) list(request metav1.ListOptions, send func() (runtime.Object, error)) (runtime.Object, error) {
	if request.Continue == "" {
		c.update(func() { c.listingSince, c.streaming = time.Now(), false })
	}
	list, err := send()
	c.update(func() { c.failure = err })
	return list, err
}

func (c *connection) watch(request metav1.ListOptions, send func() (watch.Interface, error)) (watch.Interface, error) {
	lists := request.SendInitialEvents != nil
	if lists {
		c.update(func() { c.listingSince, c.streaming = time.Now(), true })
	}
	events, err := send()
	// An older cluster refuses a streamed list, and the reflector then lists: that is no outage.
	if !lists || !apierrors.IsInvalid(err) {
		c.update(func() { c.failure = err })
	}
	if err != nil {
		return nil, err
	}
	opened := &stream{Interface: events, since: time.Now(), of: c}
	if !lists {
		opened.since = opened.since.Add(replayTime)
	}
	c.update(func() { c.open = opened })
	return opened, nil
}

func (c *connection) streamed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.streaming
}

func (c *connection) listed() {
	c.update(func() { c.confirmed, c.listingSince = c.listingSince, time.Time{} })
}

// stream is one watch request. The reflector stops it as soon as it ends.
type stream struct {
	watch.Interface
	since time.Time
	of    *connection
}

func (s *stream) Stop() {
	s.of.update(func() {
		if s.of.open == s {
			s.of.open = nil
		}
	})
	s.Interface.Stop()
}
