package line

import (
	"maps"
	"time"

	"github.com/berth-sh/berth/internal/room"
)

const (
	// missesPerChange is how many checks that start nothing one change of the cluster may cost. It is granted at most every changeGap.
	missesPerChange = 4
	changeGap       = 2 * time.Second
	// maxBackoff lets an operation whose check has failed be checked within five seconds of the next change all the same.
	maxBackoff = 3 * time.Second
	// maxErrorBackoff is for a check that came to no answer.
	maxErrorBackoff = 15 * time.Second
	// The numbers miss some causes. So one operation is checked in each slowGap, if it has gone unchecked for slowTime.
	slowGap, slowTime = 15 * time.Second, time.Minute
)

// turns decides which operation of a line is worth a full check. It does no I/O.
type turns struct {
	known map[string]*past
	// allowance is what is left of missesPerChange. owed says that the cluster has changed since that was granted.
	allowance         int
	owed              bool
	grantedAt, slowAt time.Time
}

// past is what a replica remembers of an entry.
type past struct {
	// checkedAt is when its last check ended, or else when it was first seen. No check comes before notBefore.
	checkedAt, notBefore time.Time
	// missed counts the checks that have not started it since it came to fit, and saw is the standing that led to the last.
	missed int
	saw    room.Standing
	// unanswered says that the last check came to no answer.
	unanswered, checking bool
}

// The reasons for a check, most urgent first.
const (
	nowFits = iota
	wasUnanswered
	roomChanged
	stillFits
	overdue
	notDue
)

// follow takes up the line after a pass. changed says that the cluster has, or that someone has joined or left.
func (t *turns) follow(line *roll, standings []room.Standing, changed bool, now time.Time) {
	if t.owed = t.owed || changed; t.known == nil {
		t.known = map[string]*past{}
	}
	maps.DeleteFunc(t.known, func(id string, _ *past) bool {
		_, inLine := line.index[id]
		return !inLine
	})
	for i, e := range line.entries {
		if p := t.known[e.Operation]; p == nil {
			t.known[e.Operation] = &past{checkedAt: now}
		} else if !standings[i].Try {
			p.saw.Try = false
		}
	}
}

// next is the place of the entry to check now, or -1.
func (t *turns) next(line *roll, standings []room.Standing, now time.Time) int {
	if t.owed && now.Sub(t.grantedAt) >= changeGap {
		t.allowance, t.owed, t.grantedAt = missesPerChange, false, now
	}
	best, bestReason := -1, notDue
	for i, e := range line.entries {
		p := t.known[e.Operation]
		reason := t.reason(p, standings[i], now)
		// Those that have just come to fit go in the order of the line, and the others take turns.
		if reason < bestReason || reason == bestReason && reason != nowFits && reason != notDue && p.checkedAt.Before(t.known[line.entries[best].Operation].checkedAt) {
			best, bestReason = i, reason
		}
	}
	if bestReason == stillFits || bestReason == overdue {
		t.slowAt = now
	}
	return best
}

func (t *turns) reason(p *past, s room.Standing, now time.Time) int {
	switch candidate := s.Try || s.Never; {
	case p.checking || now.Before(p.notBefore):
		return notDue
	case s.Try && !p.saw.Try && t.allowance > 0:
		return nowFits
	case candidate && p.unanswered:
		return wasUnanswered
	// A check may also have failed on what a controller had yet to catch up with.
	case candidate && t.allowance > 0 && (p.missed == 0 || s.Room != p.saw.Room || s.Try && now.Sub(p.checkedAt) >= time.Second<<min(p.missed, 6)):
		return roomChanged
	case now.Sub(t.slowAt) < slowGap:
		return notDue
	case s.Try && (!p.saw.Try || s.Room != p.saw.Room || now.Sub(p.checkedAt) >= slowTime):
		return stillFits
	case now.Sub(p.checkedAt) >= slowTime:
		return overdue
	}
	return notDue
}

func (t *turns) begin(id string, s room.Standing) {
	p := t.known[id]
	if s.Try && !p.saw.Try {
		p.missed = 0
	}
	p.checking, p.saw = true, s
}

func (t *turns) end(id, outcome string, now time.Time) {
	p := t.known[id]
	if p == nil {
		return
	}
	p.checking, p.checkedAt, p.unanswered = false, now, outcome == interrupted
	switch p.missed++; outcome {
	case stillShort:
		t.allowance--
		p.notBefore = now.Add(min(time.Duration(p.missed)*time.Second, maxBackoff))
	case interrupted:
		p.notBefore = now.Add(min(time.Duration(p.missed)*time.Second, maxErrorBackoff))
	}
}
