package db_test

import (
	"testing"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
)

func TestAnOperationInFlightOutlivesItsSealedHold(t *testing.T) {
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		ctx := t.Context()
		old, err := db.OpenAt(ctx, location, 60)
		if err != nil {
			t.Fatal(err)
		}
		const now = "CURRENT_TIMESTAMP"
		for _, row := range []string{
			`clusters VALUES ('c', '', '', '', '', '', ` + now + `, ` + now + `)`,
			`workspaces (name, description, lifetime_seconds, max_lifetime_seconds, created_at) VALUES ('w', '', 0, 0, ` + now + `)`,
			`bindings VALUES ('w', 'c', 'b', 'w', '', FALSE, '{}', '', ` + now + `)`,
			`instances (id, workspace, name, cluster, namespace, chart, version, digest, status, revision, operation, resume_to, warned, created_at, updated_at)
				VALUES ('i', 'w', 'chat', 'c', 'w', '', '', '', 'pending-install', 0, 'o', 0, FALSE, ` + now + `, ` + now + `)`,
			`operations (id, instance, kind, state, actor, overridden, skip_hooks, progress, revision, from_revision, content_sealed, timeout_seconds,
				aborted, attempt, crashes, lease_until, due_at, created_at)
				VALUES ('o', 'i', 'install', 'running', 'ada', FALSE, FALSE, '', 1, 0, 'sealed', 60, FALSE, 1, 0, ` + now + `, ` + now + `, ` + now + `)`,
			`holds VALUES ('o', 'c', 'sealed', NULL)`,
		} {
			if _, err := old.Exec(ctx, "INSERT INTO "+row); err != nil {
				t.Fatalf("%s: %v", row, err)
			}
		}
		if err := old.Close(); err != nil {
			t.Fatal(err)
		}
		var running, holds int
		err = dbtest.Open(t, location).Row(ctx, `SELECT (SELECT count(*) FROM operations WHERE state = 'running'), (SELECT count(turn) FROM holds)`).Scan(&running, &holds)
		if err != nil || running != 1 || holds != 0 {
			t.Errorf("%d operations run with %d holds: %v", running, holds, err)
		}
	})
}
