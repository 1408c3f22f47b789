package line

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/operation"
	"github.com/berth-sh/berth/internal/wording"
)

const (
	sweepPeriod = 3 * time.Second
	// requestersPerSweep bounds the queries of one sweep. The next goes on where it has stopped.
	requestersPerSweep = 10
)

// ErrOvertaken ends a wait whose release is no longer the one that its requester saw.
var ErrOvertaken = operation.Refusef("it was not started, because its release was changed beside Berth while it waited: review it again")

// sweeper ends the waits that could not start even with room, so that they hold up nobody. It asks no cluster.
type sweeper struct {
	*cluster
	sweptAt time.Time
	// from is the place at which the next look at the requesters begins.
	from int
}

func (s *sweeper) sweep(ctx context.Context, line *roll) (err error) {
	for _, e := range line.entries {
		if time.Now().After(e.GivesUpAt) {
			waited := wording.Duration(e.GivesUpAt.Sub(e.Requester.At).Round(time.Second))
			err = errors.Join(err, s.end(ctx, e.Operation, &operation.Departure{Reason: operation.GaveUp, Cause: fmt.Sprintf("it gave up after %s in line without getting room", waited)}))
		}
	}
	if time.Since(s.sweptAt) < sweepPeriod {
		return err
	}
	s.sweptAt = time.Now()
	overtaken, readErr := s.lines.Table.overtaken(ctx, s.name)
	for _, id := range overtaken {
		err = errors.Join(err, s.end(ctx, id, ErrOvertaken))
	}
	return errors.Join(err, readErr, s.sweepRequesters(ctx, line))
}

func (s *sweeper) sweepRequesters(ctx context.Context, line *roll) error {
	entitled := map[[3]string]bool{}
	for ; s.from < len(line.entries); s.from++ {
		e := line.entries[s.from]
		who := [3]string{e.Workspace, e.Requester.Name, e.Requester.Token}
		if entitled[who] {
			continue
		}
		if len(entitled) == requestersPerSweep {
			return nil
		}
		_, err := s.lines.Requesters.Caller(ctx, e)
		why, departs := errors.AsType[*operation.Departure](err)
		if departs {
			err = s.end(ctx, e.Operation, why)
		} else {
			entitled[who] = true
		}
		if err != nil {
			return err
		}
	}
	s.from = 0
	return nil
}

func (s *sweeper) end(ctx context.Context, id string, why *operation.Departure) error {
	if err := s.lines.Queue.EndWait(ctx, id, why); !errors.Is(err, instance.ErrNotWaiting) {
		return err
	}
	return nil
}
