package idle

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/berth-sh/berth/internal/accelerator"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/workspace"
)

// next is the state after a sight of the instance. announce says that it has a new StopsAt. limit is 0 for none.
func (s state) next(r instance.Record, seen sight, limit time.Duration) (next state, announce bool) {
	next.At, next.Held, next.Resources = seen.at, accelerator.Round(seen.held), seen.resources
	if s.keptAt(seen.at) {
		next.KeptUntil = s.KeptUntil
	}
	if s.StoppedBy == r.OperationID {
		next.StoppedBy, next.StopReason = s.StoppedBy, s.StopReason
	}
	if next.Held == 0 {
		return next, false
	}
	if next.Basis = basisOf(r, seen); next.Basis == s.Basis && !r.Status.Pending() {
		next.Since, next.Through = s.Since, s.Through
	}
	if next.Missing = seen.missing; seen.missing != "" {
		return next, false
	}
	next.Used, next.MeasuredAt = new(accelerator.Round(seen.used/seen.held)), &seen.through
	if !seen.idle || r.Status.Pending() {
		next.Since, next.Through = time.Time{}, time.Time{}
		return next, false
	}
	if next.Since.IsZero() || !seen.stayedIdle(next.Since, next.Through) {
		next.Since = seen.at
	}
	next.Through, next.IdleSince = seen.through, new(next.Since)
	if limit == 0 || next.Through.Sub(next.Since) < limit || next.KeptUntil != nil || r.Status == instance.Stopped || r.Revision == 0 {
		return next, false
	}
	// After an outage of Berth, in which nobody could keep the instance, the grace starts again.
	if next.Limit = limit; s.StopsAt != nil && s.Limit == limit && seen.at.Sub(s.At) <= instance.ReadingLife {
		next.StopsAt = s.StopsAt
		return next, false
	}
	next.StopsAt = new(seen.at.Add(workspace.IdleGrace(limit)))
	return next, true
}

func basisOf(r instance.Record, seen sight) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, r.OperationID, r.Revision, seen.holders)))
}

func (s state) keptAt(t time.Time) bool { return s.KeptUntil != nil && s.KeptUntil.After(t) }

// due goes by the samples and not by the clock, so all of the grace must have been measured as idle too.
func (s state) due() bool { return s.StopsAt != nil && !s.Through.Before(*s.StopsAt) }
