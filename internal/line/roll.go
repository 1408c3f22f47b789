package line

import (
	"context"
	"encoding/json"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/room"
)

// version tells one state of a line from any other, since every write takes a later turn and every departure lowers the count.
type version struct {
	count   int
	written int64
}

// roll is a cluster's line at one moment. It is shared, and never changes.
type roll struct {
	version
	entries []*Entry
	wants   []room.Want
	// index is by operation.
	index map[string]int
}

// roll costs one small query while the line is as it was last, and else decodes only the entries that are new.
func (t Table) roll(ctx context.Context, cluster string, last *roll) (*roll, error) {
	var now version
	if err := t.db.Row(ctx, `SELECT count(*), coalesce(max(written), 0) FROM waits WHERE cluster = $1`, cluster).Scan(&now.count, &now.written); err != nil {
		return nil, err
	}
	if last == nil || now.count == 0 && last.count > 0 {
		last = &roll{}
	}
	if now == last.version {
		return last, nil
	}
	entries, err := db.All(ctx, t.db, func(row db.Row) (*Entry, error) { return last.scan(row, cluster) },
		`SELECT w.operation, i.workspace, i.name, o.actor, w.token, o.created_at, w.gives_up_at, w.written, w.wants
		FROM waits w JOIN instances i ON i.id = w.instance JOIN operations o ON o.id = w.operation WHERE w.cluster = $1 ORDER BY w.turn`, cluster)
	next := &roll{entries: entries, wants: make([]room.Want, len(entries)), index: make(map[string]int, len(entries))}
	for i, e := range entries {
		next.count, next.written = i+1, max(next.written, e.written)
		next.wants[i], next.index[e.Operation] = e.Want, i
	}
	return next, err
}

func (r *roll) scan(row db.Row, cluster string) (*Entry, error) {
	e := &Entry{Cluster: cluster}
	if err := row.Scan(&e.Operation, &e.Workspace, &e.Name, &e.Requester.Name, &e.Requester.Token, &e.Requester.At, &e.GivesUpAt, &e.written, &e.stored); err != nil {
		return nil, err
	}
	if i, known := r.index[e.Operation]; known && r.entries[i].written == e.written {
		return r.entries[i], nil
	}
	return e, json.Unmarshal([]byte(e.stored), &e.Want)
}
