package db_test

import (
	"errors"
	"testing"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/firstrun"
)

func TestAServerThatHasRunAReleaseGetsNoGuide(t *testing.T) {
	for outcome, want := range map[string]bool{"succeeded": false, "failed": true} {
		dbtest.EachLocation(t, func(t *testing.T, location string) {
			old, err := db.OpenAt(t.Context(), location, 32)
			if err != nil {
				t.Fatal(err)
			}
			_, err = old.Exec(t.Context(), `INSERT INTO audit_events VALUES ('1', $1, 'ada', 'finish-install', 'lab', '/', $2, 0, 'null', '', '')`, db.Now(), outcome)
			if err := errors.Join(err, old.Close()); err != nil {
				t.Fatal(err)
			}
			if open, err := firstrun.IsOpen(t.Context(), dbtest.Open(t, location)); err != nil || open != want {
				t.Errorf("after an install that %s, the guide is open: %v, %v", outcome, open, err)
			}
		})
	}
}
