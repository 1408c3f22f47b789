package expiry

import (
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/instance"
)

func TestALateWarningDoesNotSpeakOfTheFuture(t *testing.T) {
	for left, want := range map[time.Duration]string{time.Hour: "will be stopped at ", -20 * time.Minute: "expired at "} {
		var r instance.Record
		if r.ExpiresAt = new(time.Now().Add(left)); !strings.HasPrefix(warning(r), want) {
			t.Errorf("with %s left, it %s", left, warning(r))
		}
	}
}
