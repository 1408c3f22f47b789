package db_test

import (
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
)

func TestInstancesFromBeforeHealthAreMarkedAsInherited(t *testing.T) {
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		ctx, then := t.Context(), db.Now().Add(-24*time.Hour)
		old, err := db.OpenAt(ctx, location, 60)
		if err != nil {
			t.Fatal(err)
		}
		for _, statement := range []string{
			`INSERT INTO clusters VALUES ('gpu', '', '', '', '', '', $1, $1)`,
			`INSERT INTO workspaces VALUES ('lab', '', 0, 0, $1)`,
			`INSERT INTO bindings VALUES ('lab', 'gpu', 'id', 'lab', '', FALSE, '{}', '', $1)`,
			`INSERT INTO instances VALUES ('one', 'lab', 'train', 'gpu', 'lab', '', '', '', 'deployed', 1, '', 0, NULL, FALSE, $1, $1, 0)`,
		} {
			if _, err := old.Exec(ctx, statement, then); err != nil {
				t.Fatal(err)
			}
		}
		if err := old.Close(); err != nil {
			t.Fatal(err)
		}
		at, err := db.Column[time.Time](dbtest.Open(t, location).Row(ctx, `SELECT inherited_at FROM instance_health WHERE instance = 'one' AND notes = '{}'`))
		if err != nil || time.Since(at).Abs() > time.Hour {
			t.Errorf("it was inherited at %s: %v", at, err)
		}
	})
}
