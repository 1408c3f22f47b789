package line

import (
	"log/slog"
	"runtime/debug"

	"github.com/berth-sh/berth/internal/operation"
)

// errPanicked ends the wait whose check has panicked, which would else hold up those behind it.
var errPanicked = operation.Refusef("it was not started, because Berth failed to look at it: an admin finds the cause in the server's log")

// survive does for the line what net/http does for a request. A line outlasts a restart, so its panic would end every replica again and again.
func survive(log *slog.Logger, fn func() (bool, error)) (_ bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("the line has panicked", "cause", cause, "stack", string(debug.Stack()))
			err = errPanicked
		}
	}()
	return fn()
}
