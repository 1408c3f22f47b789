package hold_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/hold"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/rehearse/held"
)

// fixture has one cluster, and makes the rows that a hold refers to.
type fixture struct {
	hold.Holds
	t      testing.TB
	tables []db.Table
}

func newFixture(t testing.TB, d *db.DB) fixture {
	tables, err := db.Tables(t.Context())
	must(t, err)
	f := fixture{hold.Holds{DB: d}, t, tables}
	for _, table := range []string{"clusters", "workspaces", "bindings", "instances"} {
		f.insert(t.Context(), table, "x")
	}
	return f
}

// insert adds a row in which every text but its id is x.
func (f fixture) insert(ctx context.Context, name, id string) {
	var marks []string
	var args []any
	for _, table := range f.tables {
		for i := 0; table.Name == name && i < len(table.Columns); i++ {
			value := map[string]any{"TEXT": "x", "BIGINT": 0, "BOOLEAN": false, "BYTEA": []byte("x"), "TIMESTAMP": db.Now()}[table.Columns[i].Type]
			if table.Columns[i].Name == "id" {
				value = id
			}
			marks, args = append(marks, fmt.Sprint("$", i+1)), append(args, value)
		}
	}
	_, err := f.DB.Exec(ctx, fmt.Sprintf("INSERT INTO %s VALUES (%s)", name, strings.Join(marks, ", ")), args...)
	must(f.t, err)
}

func (f fixture) accept(ctx context.Context, operation string, h hold.Hold) {
	must(f.t, f.Locked(ctx, "x", func(ctx context.Context) error {
		f.insert(ctx, "operations", operation)
		return f.Insert(ctx, operation, "x", h)
	}))
}

// others is what a request for release app in namespace team sees.
func (f fixture) others() *hold.InFlight {
	flight, err := f.Others(f.t.Context(), instance.Record{InstanceSummary: instance.InstanceSummary{Cluster: "x", Namespace: "team", Name: "app"}})
	must(f.t, err)
	return flight
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		must(t, err)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

var cpuQuota = held.QuotaKey{Quota: "workspace", Resource: "requests.cpu"}

func example(namespace, release string) hold.Hold {
	return hold.Hold{Hosts: []string{release + ".example.com", release + ".example.com"}, Hold: held.Hold{
		Waited:    true,
		Namespace: namespace, Release: release, Quota: held.Quota{cpuQuota: 3000}, PassingQuota: held.Quota{cpuQuota: 500},
		Kept: held.Amounts{"cpu": 1000}, Surge: held.Amounts{"cpu": 250},
		Pods: []held.Pods{
			{Node: "a", Placement: "{}", Priority: -5, Count: 2, Each: held.Amounts{"cpu": 1000, "memory": 1 << 40}},
			{Node: "a", Count: 1, Each: held.Amounts{"cpu": 500}, Early: true},
		},
		Owners: []held.Owner{{Kind: "Deployment", Name: release, Role: held.Lasting}},
	}}
}

func TestHoldsAreAddedUpAndEndWithTheirOperations(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *db.DB) {
		f, ctx := newFixture(t, d), t.Context()
		totals := func(inTeam, inAll int64) held.Totals {
			return held.Totals{Waited: true, Quota: held.Quota{cpuQuota: 3500 * inTeam}, Nodes: map[string]held.Amounts{"a": {"cpu": 2500 * inAll, "memory": inAll << 41}}}
		}
		f.accept(ctx, "own", example("team", "app"))
		f.accept(ctx, "first", example("team", "first"))
		early := f.others()
		same(t, false)(early.HasNewcomers(ctx))
		same(t, []held.Hold{example("team", "first").Hold})(early.Each(ctx))

		f.accept(ctx, "second", example("team", "second"))
		f.accept(ctx, "foreign", example("other", "app"))
		same(t, totals(2, 3))(early.Totals(ctx))
		all, newcomers, err := early.Hosts(ctx)
		same(t, [][]string{{"app.example.com"}, {"app.example.com"}})([][]string{all, newcomers}, err)
		all, newcomers, err = f.others().Hosts(ctx)
		same(t, [][]string{{"app.example.com"}, nil})([][]string{all, newcomers}, err)

		// The early request's snapshot may be from before these began.
		during := f.others()
		must(t, f.Release(ctx, "first"))
		must(t, f.Release(ctx, "foreign"))
		// No clock has a say in that.
		_, err = d.Exec(ctx, `UPDATE holds SET released_at = $1 WHERE released_at IS NOT NULL`, db.Now().Add(-time.Minute))
		must(t, err)
		same(t, totals(2, 3))(during.Totals(ctx))
		same(t, false)(during.HasNewcomers(ctx))
		same(t, totals(2, 3))(early.Totals(ctx))
		same(t, totals(1, 1))(f.others().Totals(ctx))

		late := f.others()
		_, err = d.Exec(ctx, `DELETE FROM operations`)
		must(t, err)
		for _, table := range []string{"holds", "held_quotas", "held_pods", "held_nodes", "held_owners", "held_hosts"} {
			same(t, 0)(db.Column[int](d.Row(ctx, `SELECT count(*) FROM `+table)))
		}
		f.accept(ctx, "next", example("team", "next"))
		same(t, true)(late.HasNewcomers(ctx))
	})
}
