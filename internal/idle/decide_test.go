package idle

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/instance"
)

// Each letter of a story is one reading, a minute after the last, under a limit of three minutes. The outcome has
// A for an announcement, a while that stands, and S once the stop is due.
func TestOnlyMeasuredIdlenessLeadsToAStop(t *testing.T) {
	for name, c := range map[string]struct{ story, want string }{
		"idle":                        {"iiiiiii", "...AaaS"},
		"in use":                      {"uuuuuuu", "......."},
		"use calls it off":            {"iiiiiuiiiiiii", "...Aa....AaaS"},
		"a burst or a gap":            {"iiiiibiiiiii", "...Aa...AaaS"},
		"no data":                     {"mmmmmmmm", "........"},
		"no data, later made up for":  {"iiiiimmiiii", "...Aa..AaaS"},
		"no data, for good":           {"iiiiimmbiii", "...Aa.....A"},
		"samples that do not advance": {"iiiiiiffi", "...AaaaaS"},
		"an operation runs":           {"iiiiioooiiii", "...Aa......A"},
		"a new pod":                   {"iiiiipiii", "...Aa...A"},
		"a new revision":              {"iiiiiriii", "...Aa...A"},
		"Berth was down":              {"iiiii---iiii", "...Aa---AaaS"},
		"kept":                        {"iiiiikiiiiii", "...Aa...AaaS"},
		"the limit is new":            {"00000000iiii", "........AaaS"},
		"the limit is removed":        {"iiiii000", "...Aa..."},
		"the limit is lowered":        {"iiiii222", "...AaAaS"},
		"it holds nothing":            {"nnnnnnnn", "........"},
		"it is stopped":               {"ssssssss", "........"},
	} {
		if got := play(c.story); got != c.want {
			t.Errorf("%s: %s gives %s, and not %s", name, c.story, got, c.want)
		}
	}
}

func play(story string) (outcome string) {
	var s state
	r, pod := instance.Record{OperationID: "install"}, 0
	r.Revision = 1
	for minute, event := range story {
		at, limit := time.Unix(int64(minute)*60, 0), 3*time.Minute
		seen := sight{at: at, through: at, held: 1, idle: true, stayedIdle: func(time.Time, time.Time) bool { return event != 'b' }}
		switch r.Status = instance.Deployed; event {
		case '-':
			outcome += "-"
			continue
		case 'u':
			seen.idle, seen.used = false, 0.5
		case 'm':
			seen.idle, seen.missing = false, "no series"
		case 'f':
			seen.through = s.Through
		case 'n':
			seen.held = 0
		case 'o':
			r.Status = instance.PendingUpgrade
		case 's':
			r.Status = instance.Stopped
		case 'p':
			pod++
		case 'r':
			r.Revision++
		case 'k':
			s.KeptUntil = new(at.Add(3 * time.Minute))
		case '0', '2':
			limit = time.Duration(event-'0') * time.Minute
		}
		seen.holders = []string{fmt.Sprint(pod)}
		var announce bool
		switch s, announce = s.next(r, seen, limit); {
		case announce:
			outcome += "A"
		case s.due():
			outcome += "S"
		case s.StopsAt != nil:
			outcome += "a"
		default:
			outcome += "."
		}
	}
	return outcome
}
