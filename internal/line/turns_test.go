package line

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/room"
)

// stuckLine is 500 requests whose checks all fail, on a clock of its own.
type stuckLine struct {
	turns
	line      *roll
	standings []room.Standing
	now       time.Time
}

func newStuckLine() *stuckLine {
	s := &stuckLine{line: &roll{index: map[string]int{}}, standings: make([]room.Standing, 500), now: time.Unix(1e9, 0)}
	for i := range s.standings {
		s.line.entries, s.line.index[fmt.Sprint(i)] = append(s.line.entries, &Entry{Operation: fmt.Sprint(i)}), i
	}
	s.follow(s.line, s.standings, true, s.now)
	return s
}

// checked lists the places that are checked in a time.
func (s *stuckLine) checked(length time.Duration) (places []int) {
	for end := s.now.Add(length); s.now.Before(end); s.now = s.now.Add(tick) {
		for place := s.next(s.line, s.standings, s.now); place >= 0; place = s.next(s.line, s.standings, s.now) {
			s.begin(fmt.Sprint(place), s.standings[place])
			s.end(fmt.Sprint(place), stillShort, s.now)
			places = append(places, place)
		}
	}
	return places
}

func (s *stuckLine) change(edit func(place int, standing *room.Standing)) {
	for i := range s.standings {
		edit(i, &s.standings[i])
	}
	s.follow(s.line, s.standings, true, s.now)
}

func TestAChangeCostsFewChecksThoughAllSeemToFit(t *testing.T) {
	s := newStuckLine()
	if got := s.checked(30 * time.Second); len(got) > 0 {
		t.Fatalf("checked %v, though none fits", got)
	}
	s.change(func(_ int, standing *room.Standing) { standing.Try, standing.Room = true, 1 })
	if got := fmt.Sprint(s.checked(10 * time.Second)); got != "[0 1 2 3 4]" {
		t.Errorf("checked %s, want the first four and one slow check", got)
	}
	if got := fmt.Sprint(s.checked(time.Minute)); got != "[5 6 7 8]" {
		t.Errorf("checked %s in a quiet minute, want the next four", got)
	}
}

func TestOneWhoseCheckKeepsFailingIsCheckedSoonAfterEachChange(t *testing.T) {
	s := newStuckLine()
	for change := range uint64(10) {
		s.change(func(place int, standing *room.Standing) { standing.Try, standing.Room = place == 7, change })
		if got := s.checked(4 * time.Second); len(got) == 0 || got[0] != 7 {
			t.Fatalf("checked %v after change %d, want 7", got, change)
		}
	}
}
