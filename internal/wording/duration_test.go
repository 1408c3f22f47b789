package wording

import (
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{0: "0 seconds", 168 * time.Hour: "7 days", 90 * time.Minute: "1 hour 30 minutes", 1500 * time.Millisecond: "1 second 500 milliseconds"} {
		if got := Duration(d); got != want {
			t.Errorf("%s: got %s", d, got)
		}
	}
}
