package db_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
)

func TestUseByWorkspaceOpensWhole(t *testing.T) {
	dbtest.EachLocation(t, func(t *testing.T, location string) {
		old, err := db.OpenAt(t.Context(), location, 96)
		if err != nil {
			t.Fatal(err)
		}
		for _, statement := range []string{
			`INSERT INTO clusters (name, server, public_url, credential_sealed, version, problem, checked_at, created_at)
				VALUES ('east', '', '', '', '', '', CURRENT_TIMESTAMP, CURRENT_TIMESTAMP), ('west', '', '', '', '', '', CURRENT_TIMESTAMP, CURRENT_TIMESTAMP)`,
			`INSERT INTO workspaces (name, description, lifetime_seconds, max_lifetime_seconds, created_at)
				VALUES ('lab', '', 0, 0, CURRENT_TIMESTAMP), ('wide', '', 0, 0, CURRENT_TIMESTAMP)`,
			`INSERT INTO bindings (workspace, cluster, id, namespace, namespace_uid, adopted, policy, problem, updated_at) VALUES
				('lab', 'west', '1', 'lab', '', FALSE, '{}', '', CURRENT_TIMESTAMP),
				('wide', 'east', '2', 'wide', '', FALSE, '{}', '', CURRENT_TIMESTAMP), ('wide', 'west', '3', 'wide', '', FALSE, '{}', '', CURRENT_TIMESTAMP)`,
			`INSERT INTO daily_use VALUES ('2025-01-02', 'lab', 1.5, 2.25), ('2025-01-02', 'wide', 3, 0), ('2025-01-03', 'deleted', 0, 4)`,
		} {
			if _, err := old.Exec(t.Context(), statement); err != nil {
				t.Fatal(err)
			}
		}
		if err := old.Close(); err != nil {
			t.Fatal(err)
		}
		type use struct {
			Day, Workspace, Cluster, Instance, Resource, Type string
			Hours                                             float64
		}
		got, err := db.All(t.Context(), dbtest.Open(t, location), func(row db.Row) (u use, err error) {
			err = row.Scan(&u.Day, &u.Workspace, &u.Cluster, &u.Instance, &u.Resource, &u.Type, &u.Hours)
			return u, err
		}, `SELECT day, workspace, cluster, instance, resource, accelerator, hours FROM daily_use WHERE price IS NULL ORDER BY hours`)
		want := []use{
			{"2025-01-03", "deleted", "", "Unknown", "cpu", "", 0},
			{"2025-01-02", "lab", "west", "Unknown", "cpu", "", 1.5}, {"2025-01-02", "lab", "west", "Unknown", "Unknown", "Unknown", 2.25},
			{"2025-01-02", "wide", "", "Unknown", "cpu", "", 3}, {"2025-01-03", "deleted", "", "Unknown", "Unknown", "Unknown", 4},
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Error(err, diff)
		}
	})
}
