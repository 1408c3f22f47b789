package line

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/operation"
	"github.com/berth-sh/berth/internal/room"
)

const (
	// maxPassAge makes up for the changes that sight.same does not see, such as those of devices.
	maxPassAge = 3 * time.Second
	// Checks follow one another, so that operations start in order. Only beside one that takes longer than slowCheck does another begin.
	slowCheck    = 2 * time.Second
	checksAtOnce = 4
	// claimTime is how long a replica that dies in a check delays the operation.
	claimTime = 3 * time.Second
)

// usher has the operations of one line checked as room appears. One goroutine runs it, for as long as the line is not empty or a check runs.
type usher struct {
	*cluster
	retry   Retry
	sweeper sweeper
	turns   turns

	// line, seen and standings are those of the last pass.
	line      *roll
	seen      *sight
	standings []room.Standing
	passedAt  time.Time

	checks sync.WaitGroup
	// checking counts those that run, of which the last began at begunAt. No check begins before restUntil.
	checking           int
	begunAt, restUntil time.Time
	ended              chan checkEnd
}

type checkEnd struct{ operation, outcome string }

func newUsher(c *cluster, retry Retry) *usher {
	return &usher{cluster: c, retry: retry, sweeper: sweeper{cluster: c}, line: &roll{}, ended: make(chan checkEnd, checksAtOnce)}
}

func (u *usher) run(ctx context.Context) {
	defer u.checks.Wait()
	for failing := false; ctx.Err() == nil; {
		empty, err := survive(u.lines.Log, func() (bool, error) { return u.step(ctx) })
		// Were it to wait for a slow check of one that has left, nobody would serve those who join meanwhile.
		if empty && u.checking == 0 {
			u.lastSight.Store(nil)
			return
		}
		if err != nil && !failing && ctx.Err() == nil {
			u.lines.Log.Warn("could not look at the line, and will try again", "cluster", u.name, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(tick):
		case end := <-u.ended:
			u.checking--
			if u.turns.end(end.operation, end.outcome, time.Now()); end.outcome == interrupted {
				u.restUntil = time.Now().Add(tick)
			}
		}
	}
}

func (u *usher) step(ctx context.Context) (empty bool, _ error) {
	line, err := u.roll(ctx)
	if err != nil || line.count == 0 {
		return err == nil, err
	}
	sweepErr := u.sweeper.sweep(ctx, line)
	if err := u.pass(ctx, line); err != nil || u.seen.Snapshot.Stale() != "" {
		return false, errors.Join(sweepErr, err)
	}
	return false, errors.Join(sweepErr, u.checkNext(ctx))
}

// pass orders the line by its numbers, unless nothing has changed.
func (u *usher) pass(ctx context.Context, line *roll) error {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	seen, err := u.look(ctx)
	if err != nil {
		return err
	}
	last, lastSeen, lastStandings := u.line, u.seen, u.standings
	if u.line, u.seen = line, seen; seen.same(lastSeen) && line.version == last.version && time.Since(u.passedAt) < maxPassAge {
		return nil
	}
	u.standings, u.passedAt = room.Order(seen.Cluster, line.wants), time.Now()
	u.turns.follow(line, u.standings, hasNews(last, line, lastStandings, u.standings), u.passedAt)
	u.lines.metrics.passes.Inc()
	u.lines.metrics.passTime.Add(time.Since(began).Seconds())
	return nil
}

// hasNews is true if someone has joined or left, has come to fit, or sees other room. What a check has rewritten is no news, or it could cause the next.
func hasNews(before, after *roll, stood, stand []room.Standing) bool {
	if before.count != after.count {
		return true
	}
	for i, e := range after.entries {
		if e.Operation != before.entries[i].Operation || stand[i].Try && !stood[i].Try || before.version == after.version && stood[i].Room != stand[i].Room {
			return true
		}
	}
	return false
}

func (u *usher) checkNext(ctx context.Context) error {
	now := time.Now()
	if u.checking >= checksAtOnce || u.checking > 0 && now.Sub(u.begunAt) < slowCheck || now.Before(u.restUntil) {
		return nil
	}
	place := u.turns.next(u.line, u.standings, now)
	if place < 0 {
		return nil
	}
	e := u.line.entries[place]
	if claimed, err := u.lines.Table.claim(ctx, e.Operation, claimTime); !claimed {
		return err
	}
	u.turns.begin(e.Operation, u.standings[place])
	u.checking, u.begunAt = u.checking+1, now
	u.checks.Go(func() {
		outcome := u.check(ctx, e)
		u.lines.metrics.checks.WithLabelValues(outcome).Inc()
		u.ended <- checkEnd{e.Operation, outcome}
	})
	return nil
}

func (u *usher) check(ctx context.Context, e *Entry) (outcome string) {
	hasStarted, err := survive(u.lines.Log, func() (bool, error) { return u.retry(ctx, e) })
	if why, departs := errors.AsType[*operation.Departure](err); departs {
		if err = u.lines.Queue.EndWait(ctx, e.Operation, why); err == nil {
			return refused
		}
	}
	if hasStarted {
		return started
	}
	// The claim ends by itself too.
	_ = u.lines.Table.unclaim(ctx, e.Operation)
	if err == nil {
		return stillShort
	}
	if !errors.Is(err, instance.ErrNotWaiting) && ctx.Err() == nil {
		u.lines.Log.Warn("could not check a waiting operation, and will try again", "workspace", e.Workspace, "instance", e.Name, "error", err)
	}
	return interrupted
}
