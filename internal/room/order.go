package room

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/berth-sh/berth/internal/cause"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/rehearse/held"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/wording"
)

// Cluster is the present state.
type Cluster struct {
	// Snapshot needs only the cluster-wide part.
	Snapshot *snapshot.Snapshot
	Quotas   Quotas
	// InFlight are the holds of the operations that have been accepted.
	InFlight []held.Hold
	// Namespace, if set, is one whose objects the snapshot shows. Its quotas are taken from there.
	Namespace string
}

// Standing is what one pass over the line says of a request.
type Standing struct {
	cause.Standing
	// Try says that it may fit, and takes nothing that an earlier one waits for. It is worth a check.
	Try bool
	// Room is a digest of the room that it sees, if it is to be tried or never fits. While that stays the same, so will a check's answer, as a rule.
	Room uint64
}

// Wait words the standing.
func (s Standing) Wait() *report.Wait { return wording.Wait(s.Standing) }

// Order goes over a cluster's line, which is in order of arrival.
func Order(c Cluster, line []Want) []Standing {
	if len(line) == 0 {
		return nil
	}
	return newLine(c, line).standings()
}

// queue is a line on a cluster.
type queue struct {
	*stock
	ledger  *ledger
	entries []*entry
	// flights are the seats of the operations in flight.
	flights seats
}

func newLine(c Cluster, line []Want) *queue {
	s := newStock(c.Snapshot)
	q := &queue{stock: s, ledger: newLedger(s, c), flights: seats{stock: s}}
	if len(c.InFlight) > 0 {
		pods, used := rehearse.NewWorld(c.Snapshot).WithInFlight(c.Namespace, c.InFlight).Remaining()
		for _, group := range pods {
			q.flights.fly(group)
			q.ledger.flying[group.Namespace] = append(q.ledger.flying[group.Namespace], group)
		}
		for key, amount := range used {
			id := accountKey{c.Namespace, key}
			q.ledger.used[id] = max(q.ledger.used[id], amount)
		}
	}
	for i := range line {
		q.entries = append(q.entries, q.newEntry(&line[i]))
	}
	return q
}

func (q *queue) newEntry(w *Want) *entry {
	e := q.entry(w)
	e.charges = q.ledger.charges(w)
	e.outsize = e.outsize || slices.ContainsFunc(e.charges, func(c charge) bool { return c.Least > 0 && c.Has+c.Least > c.hard })
	return e
}

func (q *queue) standings() []Standing {
	p, standings := q.newPass(), make([]Standing, len(q.entries))
	for i, e := range q.entries {
		t := p.judge(e)
		standings[i] = Standing{Try: t.try, Standing: cause.Standing{Never: e.outsize, Short: p.short(t)}}
		if t.try || e.outsize {
			standings[i].Room = p.digest(e)
		}
		p.keep(t)
		standings[i].Position = p.position(t)
	}
	return standings
}

// digest covers what the nodes and the quotas could give a request at most and, if that is enough, what they have free.
func (p *pass) digest(e *entry) uint64 {
	var text []byte
	for _, c := range e.charges {
		if text = binary.AppendVarint(text, c.hard); !e.outsize {
			text = binary.AppendVarint(text, c.free-c.kept)
		}
	}
	hash, v := fnv.New64a(), &view{depth: afterSeats}
	for _, needed := range e.needs {
		for n, node := range p.nodes {
			if !needed.nodes.has(n) {
				continue
			}
			if text = binary.AppendVarint(append(text, node.Node().Name...), needed.most[n]); !e.outsize {
				text = binary.AppendVarint(text, p.room(needed.column, n, v, nil))
			}
		}
	}
	_, _ = hash.Write(text) // It never fails.
	return hash.Sum64()
}
