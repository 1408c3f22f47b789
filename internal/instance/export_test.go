package instance

import (
	"testing"
	"time"
)

// LimitChecks shortens the time of every check, so it is not for a parallel test.
func LimitChecks(t *testing.T, to time.Duration) {
	before := checkTime
	checkTime = to
	t.Cleanup(func() { checkTime = before })
}
