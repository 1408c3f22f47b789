package health

import (
	"context"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/pause"
)

// Part is a set of the things that a release has on its cluster.
type Part uint8

const (
	// Records are Helm's.
	Records Part = 1 << iota
	// Workloads are all that leads to pods, and Kueue's Workloads. A pod that the chart states itself is one too.
	Workloads
	Pods
	Everything = Records | Workloads | Pods
)

// Change says that parts of an instance's release may have changed.
type Change struct {
	Cluster, Namespace, Workspace, Release string
	Parts                                  Part
	// Instance is the row as this replica last read it, at most two seconds ago, and has no health.
	Instance instance.InstanceSummary
}

func changeOf(row instance.Record, parts Part) Change {
	return Change{Cluster: row.Cluster, Namespace: row.Namespace, Workspace: row.Workspace, Release: row.Name, Parts: parts, Instance: row.InstanceSummary}
}

// burstTime lets the changes of one rollout merge.
const burstTime = 250 * time.Millisecond

// feed hands changes to subscribers, and never waits for one.
type feed struct {
	mu          sync.Mutex
	subscribers map[*subscriber]bool
}

type subscriber struct {
	parts   Part
	wake    chan struct{}
	waiting map[instance.Ref]Change
}

func (s *subscriber) add(change Change) {
	if change.Parts &= s.parts; change.Parts != 0 {
		key := instance.Ref{Workspace: change.Workspace, Name: change.Release}
		change.Parts |= s.waiting[key].Parts
		s.waiting[key] = change
		signal(s.wake)
	}
}

func (f *feed) publish(change Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for s := range f.subscribers {
		s.add(change)
	}
}

func (f *feed) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// subscribe calls earlier once no change can be missed any more.
func (f *feed) subscribe(ctx context.Context, parts Part, earlier func() []Change, handle func(Change)) {
	s := &subscriber{parts: parts, wake: make(chan struct{}, 1), waiting: map[instance.Ref]Change{}}
	f.locked(func() { f.subscribers = with(f.subscribers, s, true) })
	defer f.locked(func() { delete(f.subscribers, s) })
	for _, change := range earlier() {
		f.locked(func() { s.add(change) })
	}
	for pause.For(ctx, burstTime) {
		select {
		case <-ctx.Done():
		case <-s.wake:
		}
		var waiting map[instance.Ref]Change
		f.locked(func() { waiting, s.waiting = s.waiting, map[instance.Ref]Change{} })
		for _, change := range waiting {
			if ctx.Err() == nil {
				handle(change)
			}
		}
	}
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
