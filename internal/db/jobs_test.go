package db_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
)

func TestOperationsKeepTheirRowsAndHelmsRevisionsGetTheirActor(t *testing.T) {
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		ctx, now := t.Context(), db.Now()
		check := func(_ any, err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		old, err := db.OpenAt(ctx, location, 32)
		check(nil, err)
		check(old.Exec(ctx, `INSERT INTO clusters VALUES ('main', '', '', $1, '', '', $2, $2)`, []byte("sealed"), now))
		check(old.Exec(ctx, `INSERT INTO workspaces VALUES ('lab', '', 0, 0, $1)`, now))
		check(old.Exec(ctx, `INSERT INTO bindings VALUES ('lab', 'main', 'id', 'lab', '', FALSE, '{}', '', $1)`, now))
		for _, op := range []struct {
			id, kind, actor string
			finished        *time.Time
		}{{"a", "stop", "ada", nil}, {"b", "adopt", "", &now}, {"c", "stop", "", &now}} {
			check(old.Exec(ctx, `INSERT INTO instances VALUES ($1, 'lab', $1, 'main', 'lab', 'app', '1', '', 'deployed', 1, $1, 0, NULL, FALSE, $2, $2, 0)`, op.id, now))
			check(old.Exec(ctx, `INSERT INTO operations VALUES ($1, $1, $2, 'running', $3, FALSE, FALSE, '', 1, 0, $4, NULL, NULL, NULL, 60, NULL, FALSE, 1, 0, $5, $5, $5, $6)`,
				op.id, op.kind, op.actor, []byte("sealed"), now, op.finished))
		}
		check(nil, old.Close())

		rows, err := db.All(ctx, dbtest.Open(t, location), db.Column[string], `SELECT id || ':' || kind || ':' || actor FROM operations WHERE job = 0 AND NOT parked ORDER BY id`)
		check(nil, err)
		if got, want := strings.Join(rows, " "), "a:stop:ada b:adopt:Helm c:stop:"; got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	})
}
