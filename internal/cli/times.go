package cli

import (
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// ago words the time of something that has happened, as in "5m ago". Like the others here, it goes by the server's clock.
func (r *remote) ago(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return age(t, r.Now()) + " ago"
}

// age is never negative, although t may come from a clock that is ahead.
func age(t, now time.Time) string { return duration.HumanDuration(max(now.Sub(t), 0)) }

// expiry words an end for a table: "in 3d", or "expired 5m ago".
func (r *remote) expiry(t time.Time) string {
	switch left := t.Sub(r.Now()); {
	case left <= 0:
		return "expired " + r.ago(t)
	case left < time.Minute:
		return "in " + duration.HumanDuration(left)
	default:
		return "in " + duration.HumanDuration(left.Round(time.Minute))
	}
}

// expires words an end for a sentence: "expires in 3d", or "expired 5m ago".
func (r *remote) expires(t time.Time) string {
	return wordIf(t.After(r.Now()), "expires ", "") + r.expiry(t)
}
