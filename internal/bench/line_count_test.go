//go:build unix

package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/db/dbtest"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/line"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// counts is the work that a server has done: full checks, requests to the cluster, and rows written.
type counts struct{ checks, requests, rows int }

// countedLine is a longLine whose server's work is counted from outside.
type countedLine struct {
	*longLine
	server   *servertest.Server
	requests atomic.Int64
}

func TestAChangeCostsAtMostTenChecksWith500Waiting(t *testing.T) {
	l := newCountedLine(t)
	l.check()
	l.install(l.workspaces[0], "warm")()
	ordinary := l.least(l.check, 3)
	installs := 0
	direct := l.least(func() {
		installs++
		l.install(l.workspaces[0], fmt.Sprint("direct-", installs))()
	}, 2)
	t.Logf("an ordinary check: %+v; a direct install: %+v", ordinary, direct)
	if ordinary.checks != 1 || ordinary.requests == 0 || direct.rows == 0 {
		t.Fatal("the counters miss work")
	}

	l.fillCluster()
	l.fillLine()
	// A check writes nothing, so a row stands for one.
	tenChecks := counts{10, 10 * ordinary.requests, 10}
	l.wantAtMost("a change that frees nothing", l.freeNothing, tenChecks)
	l.wantAtMost("a cancel at the head", l.cancelHead, tenChecks)
	// The install that then starts would have cost as much without a line.
	l.wantAtMost("a change that frees room for one", func() { l.freeOneCard()() }, counts{10, tenChecks.requests + direct.requests, tenChecks.rows + direct.rows})
}

func newCountedLine(t *testing.T) *countedLine {
	cluster, l := sandboxtest.Private(t, sandbox.Options{NoNodes: true}), &countedLine{}
	front := frontOf(t, cluster.Cluster, func(http.ResponseWriter, *http.Request) (answered bool) {
		l.requests.Add(1)
		return false
	})
	t.Cleanup(front.Close)
	l.server = servertest.Start(t, servertest.ConfigFor(dbtest.SQLiteFile(t)))
	l.longLine = newLongLine(t, cluster, servertest.Connect(l.server.Admin, cluster.Cluster), kubeconfigFor(t, cluster.Cluster, front))
	l.countRows()
	return l
}

// countRows has the database count the writes to each table but River's, which go by the clock.
func (l *countedLine) countRows() {
	ctx, d := l.t.Context(), l.server.DB
	tables, err := db.All(ctx, d, db.Column[string], `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'river%' AND name NOT LIKE 'sqlite%'`)
	must(l.t, err)
	statements := `CREATE TABLE writes (name TEXT);`
	for _, table := range tables {
		for _, verb := range []string{"INSERT", "UPDATE", "DELETE"} {
			statements += fmt.Sprintf(`CREATE TRIGGER count_%[1]s_%[2]s AFTER %[2]s ON %[1]s BEGIN INSERT INTO writes VALUES ('%[1]s'); END;`, table, verb)
		}
	}
	_, err = d.Exec(ctx, statements)
	must(l.t, err)
}

// fillLine asks once for each workspace and size, and stores the other requests as copies, which saves their checks.
func (l *countedLine) fillLine() {
	models := map[string]string{}
	for i := range lineLength {
		w, name, cards := l.waiter(i)
		kind := fmt.Sprint(w.Name, " ", cards)
		if model, known := models[kind]; known {
			must(l.t, l.copyWaiter(l.t.Context(), model, name))
		} else {
			models[kind] = l.join(i).Operation.ID
		}
	}
	if waiting, err := db.Column[int](l.server.DB.Row(l.t.Context(), `SELECT count(*) FROM waits`)); waiting != lineLength {
		l.t.Fatalf("%d wait (%v)", waiting, err)
	}
	l.awaitRest()
}

func (l *countedLine) copyWaiter(ctx context.Context, model, name string) error {
	lines := l.server.Instances.Lines
	r, op, err := lines.Waiting(ctx, model)
	if err != nil {
		return err
	}
	var (
		origins []instance.EffectiveValue
		input   instance.Input
		request json.RawMessage
		arrival = line.Arrival{Operation: op}
	)
	_, err = lines.Table.Request(ctx, model, &request)
	err = errors.Join(err, lines.Operations.Read(ctx, model, "origins", &origins), lines.Operations.Read(ctx, model, "input", &input),
		lines.DB.Row(ctx, `SELECT wants FROM waits WHERE operation = $1`, model).Scan(db.JSON{V: &arrival.Want}))
	arrival.Record.InstanceSummary = instance.InstanceSummary{Name: name, Workspace: r.Workspace, Cluster: r.Cluster, Namespace: r.Namespace}
	op.ID, op.GivesUpAt, arrival.Want.Release, arrival.Request = db.NewID(), new(op.CreatedAt.Add(24*time.Hour)), name, request
	return errors.Join(err, lines.Holds.Locked(ctx, r.Cluster, func(ctx context.Context) error {
		return errors.Join(lines.Instances.Await(ctx, &arrival.Record, op), lines.Operations.Insert(ctx, op, origins, &input), lines.Table.Join(ctx, arrival))
	}))
}

func (l *countedLine) counts() counts {
	rows, err := db.Column[int](l.server.DB.Row(l.t.Context(), `SELECT count(*) FROM writes`))
	must(l.t, err)
	return counts{int(l.metric(`berth_check_duration_seconds_count\{.*\}`)), int(l.requests.Load()), rows}
}

func (l *countedLine) count(do func()) counts {
	before := l.counts()
	do()
	after := l.counts()
	return counts{after.checks - before.checks, after.requests - before.requests, after.rows - before.rows}
}

// least leaves out the server's chores, which fall into some of the runs.
func (l *countedLine) least(do func(), runs int) counts {
	least := l.count(do)
	for range runs - 1 {
		next := l.count(do)
		least = counts{min(least.checks, next.checks), min(least.requests, next.requests), min(least.rows, next.rows)}
	}
	return least
}

// awaitRest waits for two passes over the line without a check. So one of them began after all that was done before.
func (l *countedLine) awaitRest() {
	const passes, checks = `berth_line_passes_total`, `berth_line_checks_total\{.*\}`
	since, checked := l.metric(passes), l.metric(checks)
	sandboxtest.Eventually(l.t, func() error {
		if now := l.metric(checks); now != checked {
			since, checked = l.metric(passes), now
		}
		if l.metric(passes) < since+2 {
			return errors.New("the line has not come to rest")
		}
		return nil
	})
}

// wantAtMost makes the change again if a chore may have fallen into it, such as the repair of the bindings.
// No chore makes many checks, or writes a row for each that waits.
func (l *countedLine) wantAtMost(what string, change func(), most counts) {
	var cost counts
	for range 6 {
		cost = l.count(func() {
			change()
			l.awaitRest()
		})
		l.wantInLine()
		l.t.Logf("%s: %+v", what, cost)
		if cost.checks > most.checks || cost.rows > lineLength/2 {
			break
		}
		if cost.requests <= most.requests && cost.rows <= most.rows {
			return
		}
	}
	l.t.Errorf("%s costs %+v, want at most %+v", what, cost, most)
}
