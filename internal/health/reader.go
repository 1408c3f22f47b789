package health

import (
	"context"
	"time"

	"github.com/berth-sh/berth/internal/access"
	"github.com/berth-sh/berth/internal/clustercache"
	"github.com/berth-sh/berth/internal/fault"
)

const (
	// readsAtOnce bounds the records that are read on one cluster: so many new ones, and as many old ones.
	readsAtOnce = 2
	// newRecordAge keeps a deployment from waiting while all old records are read for the first time.
	newRecordAge = 5 * time.Minute
	readRetry    = 5 * time.Second
)

// reader reads the outlines of a binding's revisions, with the tenant's token.
type reader struct {
	ctx     context.Context
	binding *binding
	locate  func(context.Context) (access.Place, error)
}

// read starts to read a record, unless that is under way or has just failed. The caller holds the binding's lock.
func (r reader) read(t *tracked, record *clustercache.Record) {
	if after, tried := t.readAfter[record.UID]; tried && (after.IsZero() || time.Now().Before(after)) {
		return
	}
	t.readAfter = with(t.readAfter, record.UID, time.Time{})
	go func() {
		read, err := r.outline(record)
		r.binding.mu.Lock()
		defer r.binding.mu.Unlock()
		if err != nil {
			t.readAfter[record.UID] = time.Now().Add(readRetry)
			return
		}
		if delete(t.readAfter, record.UID); len(t.readAfter) == 0 {
			t.readAfter = nil
		}
		t.notes.Outlines, t.unsaved = with(t.notes.Outlines, record.UID, read), true
		r.binding.touch(t)
	}()
}

func (r reader) outline(record *clustercache.Record) (*outline, error) {
	cluster := r.binding.cluster
	turn := cluster.oldReads
	if time.Since(record.CreationTimestamp.Time) < newRecordAge {
		turn = cluster.newReads
	}
	if err := turn.Acquire(r.ctx, 1); err != nil {
		return nil, err
	}
	defer turn.Release(1)
	ctx, cancel := context.WithTimeout(r.ctx, access.AnswerTime)
	defer cancel()
	place, err := r.locate(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := access.HelmRecords{Place: place}.Open(ctx, record.Revision())
	switch {
	case fault.KindOf(err) == fault.Conflict:
		return &outline{Unreadable: true}, nil
	case err != nil:
		return nil, err
	}
	return outlineOf(stored, r.binding.namespace, cluster.kinds()), nil
}
