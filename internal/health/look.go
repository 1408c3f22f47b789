package health

import (
	"cmp"
	"time"

	"github.com/berth-sh/berth/internal/instance"
)

const (
	// maxAge is the oldest that a state may be.
	maxAge = 10 * time.Second
	// lagTime is how far a watch may be behind a probe that the cluster has answered.
	lagTime = 500 * time.Millisecond
	// waitTime is how long after a start, or after a change of an instance's row, a read waits for the watches.
	waitTime = 1500 * time.Millisecond
)

// look is an instance's health at one moment.
type look struct {
	verdict
	facts     *facts
	checkedAt time.Time
	// cluster is set if the facts are those of its watches.
	cluster *cluster
	// lagging says that the watches may not show the row's last change yet.
	lagging bool
	// waitUntil is how long it is worth asking again. It is zero for a look that is final.
	waitUntil time.Time
}

func (l look) stale() bool { return l.facts == nil || time.Since(l.checkedAt) > maxAge }

// look takes the row as the caller has read it, which may be newer than t's. confirmed is that of the binding, whose lock the caller holds.
func (b *binding) look(t *tracked, row instance.InstanceSummary, confirmed time.Time) look {
	if confirmed.IsZero() {
		l := unseen(row, t.notes)
		if !b.cluster.watches.Failing() && b.records.Failure() == nil {
			l.waitUntil = b.startedAt.Add(waitTime)
		}
		return l
	}
	if t.outdated {
		gather(b, t)
	}
	l := look{facts: t.facts, checkedAt: confirmed, cluster: b.cluster}
	for _, watch := range t.uses {
		if at := watch.Confirmed(); !at.IsZero() && at.Before(l.checkedAt) {
			l.checkedAt = at
		}
	}
	resumable := t.row.ResumeTo > 0 && (row.Status != instance.Deployed || row.UpdatedAt.Equal(t.row.UpdatedAt))
	l.verdict = decide(t.facts, situation{
		status: row.Status, action: row.Action, stopped: row.Status == instance.Stopped || resumable,
		nodeMayCome: b.cluster.nodesFor(t.facts), vacating: b.cluster.vacatingFor(t.facts), now: l.checkedAt,
	})
	switch caughtUp := row.UpdatedAt.Add(lagTime); {
	case l.checkedAt.Before(caughtUp) && !agrees(l.verdict, t.facts, row):
		l.lagging, l.waitUntil = true, row.UpdatedAt.Add(waitTime)
		l.verdict = verdict{state: instance.Progressing, reason: "Berth has yet to see what its last change has led to", unfinishedJobs: l.unfinishedJobs}
		if time.Now().After(caughtUp) && time.Now().Before(l.waitUntil) {
			b.cluster.watches.ProbeSoon()
		}
	case l.state == instance.Unknown && t.facts.unread:
		l.waitUntil = t.unreadSince.Add(waitTime)
	}
	if l.stale() || b.cluster.watches.Failing() {
		l.waitUntil = time.Time{}
	}
	if l.state == instance.Unknown && l.stale() {
		l.state = t.notes.State
	}
	return l
}

// unseen is for an instance whose watches have not listed yet. An operation that has just been accepted was checked on the cluster.
func unseen(row instance.InstanceSummary, n notes) look {
	if row.Busy() {
		return look{verdict: decide(&facts{}, situation{action: row.Action}), facts: &facts{}, checkedAt: row.UpdatedAt, lagging: true}
	}
	if n.StateAt.Before(row.UpdatedAt) {
		n.StateAt = row.UpdatedAt
	}
	return look{verdict: verdict{state: n.State}, checkedAt: n.StateAt}
}

// interrupted is false of an instance that is being stopped or uninstalled.
func (l look) interrupted() bool {
	return !l.stale() && l.facts.interruptions.waits && (l.state == instance.HealthQueued || l.state == instance.Degraded)
}

func (l look) health() instance.Health {
	f := cmp.Or(l.facts, &facts{})
	h := instance.Health{
		State: l.state, Reason: l.reason, Pods: f.pods, Ready: f.ready, UnfinishedJobs: l.unfinishedJobs, CheckedAt: l.checkedAt.UTC().Truncate(time.Millisecond),
	}
	if l.stale() {
		h.State, h.Stale, h.LastState, h.Reason = instance.Unknown, true, l.state, "Berth cannot see its cluster at present"
		return h
	}
	if l.interrupted() {
		h.Interrupted, h.InterruptedAt = true, new(f.interruptions.last.At)
	}
	if l.cluster != nil {
		h.Borrowed = l.cluster.loansOf(f.cardHolders)
	}
	return h
}
