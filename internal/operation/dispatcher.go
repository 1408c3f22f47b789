package operation

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/db"
)

const (
	dispatchPeriod = 500 * time.Millisecond
	// queueIdleTime is how long a cluster's queue is polled after its last operation has ended.
	queueIdleTime = time.Minute
)

// dispatcher tells River what it cannot know: which clusters have work, which snoozing jobs have news, and whose replica has died.
type dispatcher struct {
	Config
	// needed is when each cluster whose queue this replica works last had an operation.
	needed   map[string]time.Time
	expected chan string

	mu      sync.Mutex
	changed sets.Set[Release]
}

// Release is a Helm release on some cluster.
type Release struct{ Cluster, Namespace, Name string }

func newDispatcher(config Config) *dispatcher {
	return &dispatcher{Config: config, needed: map[string]time.Time{}, expected: make(chan string, 64), changed: sets.New[Release]()}
}

// queueOf gives each cluster a queue of its own, so that one that hangs holds up no other. River allows few characters in a name.
func queueOf(cluster string) string {
	return fmt.Sprintf("cluster-%.16x", sha256.Sum256([]byte(cluster)))
}

// Changed has the operation that waits for a release, if any, look at it again. It does not block.
func (d *dispatcher) Changed(release Release) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changed.Insert(release)
}

// expect saves a cluster's first operation the wait for the next round.
func (d *dispatcher) expect(cluster string) {
	select {
	case d.expected <- cluster:
	default:
	}
}

// Run dispatches until ctx ends.
func (d *dispatcher) Run(ctx context.Context) {
	rounds := time.NewTicker(dispatchPeriod)
	defer rounds.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case cluster := <-d.expected:
			err = d.serve(cluster)
		case <-rounds.C:
			err = d.dispatch(ctx)
		}
		if err != nil && ctx.Err() == nil {
			d.Log.Warn("could not dispatch operations, and will try again", "error", err)
		}
	}
}

// unfinished is what the dispatcher reads of an operation.
type unfinished struct {
	Release
	id              string
	job             int64
	parked, aborted bool
	leaseUntil      time.Time
	deadline        *time.Time
}

func (d *dispatcher) dispatch(ctx context.Context) error {
	d.mu.Lock()
	changed := d.changed
	d.changed = sets.New[Release]()
	d.mu.Unlock()
	all, err := db.All(ctx, d.DB, func(row db.Row) (op unfinished, err error) {
		err = row.Scan(&op.Cluster, &op.Namespace, &op.Name, &op.id, &op.job, &op.parked, &op.aborted, &op.leaseUntil, &op.deadline)
		return op, err
	}, `SELECT i.cluster, i.namespace, i.name, o.id, o.job, o.parked, o.aborted, o.lease_until, o.deadline
		FROM operations o JOIN instances i ON i.id = o.instance WHERE o.finished_at IS NULL AND o.state <> 'waiting'`)
	if err != nil {
		for release := range changed {
			d.Changed(release)
		}
		return err
	}
	if len(d.needed) == 0 && len(all) == 0 {
		return nil
	}
	var leased []int64
	for _, op := range all {
		if op.leaseUntil.After(db.Now()) {
			leased = append(leased, op.job)
		}
		err = errors.Join(err, d.serve(op.Cluster), d.wake(ctx, op, changed.Has(op.Release)))
	}
	return errors.Join(err, d.Jobs.Rescue(ctx, operationJob{}.Kind(), d.Lease, leased), d.retire(ctx))
}

// wake keeps a change that the operation may have missed for the next round.
func (d *dispatcher) wake(ctx context.Context, op unfinished, changed bool) (err error) {
	woken := false
	switch {
	case op.job == 0:
		return d.replaceJob(ctx, op)
	// River may have discarded the job of one that is long overdue.
	case op.parked && (changed || op.aborted), op.deadline != nil && time.Since(*op.deadline) > time.Hour:
		woken, err = d.Jobs.Wake(ctx, op.job)
	}
	if changed && !woken {
		d.Changed(op.Release)
	}
	return err
}

// replaceJob is for an operation that was accepted before operations named their jobs.
func (d *dispatcher) replaceJob(ctx context.Context, op unfinished) error {
	return d.DB.Tx(ctx, func(ctx context.Context) error {
		job, err := enqueue(ctx, d.Jobs, op.id, op.Cluster, normalPriority)
		if err == nil {
			_, err = d.DB.Exec(ctx, `UPDATE operations SET job = $2 WHERE id = $1 AND job = 0`, op.id, job)
		}
		return err
	})
}

func (d *dispatcher) serve(cluster string) error {
	if _, served := d.needed[cluster]; !served {
		err := d.Jobs.Queues().Add(queueOf(cluster), river.QueueConfig{MaxWorkers: d.Workers})
		if err != nil {
			return errors.Join(err, d.Jobs.Queues().Remove(context.Background(), queueOf(cluster)))
		}
	}
	d.needed[cluster] = time.Now()
	return nil
}

func (d *dispatcher) retire(ctx context.Context) (err error) {
	for cluster, when := range d.needed {
		if time.Since(when) > queueIdleTime {
			delete(d.needed, cluster)
			err = errors.Join(err, d.Jobs.Queues().Remove(ctx, queueOf(cluster)))
		}
	}
	return err
}
