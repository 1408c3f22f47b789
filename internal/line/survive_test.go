package line

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/operation"
)

func TestACheckThatPanicsEndsItsWaitAndNotTheServer(t *testing.T) {
	var logged strings.Builder
	started, err := survive(slog.New(slog.NewTextHandler(&logged, nil)), func() (bool, error) { panic("broken") })
	if _, departs := errors.AsType[*operation.Departure](err); started || !departs || !strings.Contains(logged.String(), "broken") {
		t.Errorf("started is %v with the error %v and the log %q", started, err, logged.String())
	}
}
