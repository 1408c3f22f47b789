package bench

import (
	"cmp"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

var (
	changes  = flag.Int("changes", 20, "pods that change each second on the busy cluster")
	idleTime = flag.Duration("idle", time.Minute, "how long an idle server is measured")
)

// crowded is a server with 5,000 instances in ten workspaces, on a busy cluster.
type crowded struct {
	*server
	cluster    *busyCluster
	workspaces []servertest.Workspace
}

func startCrowded(b *testing.B, program string) crowded {
	c := crowded{cluster: &busyCluster{}}
	c.server = startBehind(b, program, frontOf(b, sandboxtest.Shared(b), c.cluster.answer))
	var namespaces []string
	for range 10 {
		w := c.Workspace(object{})
		c.workspaces, namespaces = append(c.workspaces, w), append(namespaces, w.Name)
	}
	c.cluster.namespaces.Store(&namespaces)

	database := c.database(b)
	tx, err := database.Begin()
	must(b, err)
	home, name := fmt.Sprintf("json_extract(json_array('%s'), '$[' || (i %% %d) || ']')", strings.Join(namespaces, "', '"), len(namespaces)), "'app-' || i"
	insertRows(b, tx, "instances", map[string]string{
		"id": name, "name": name, "operation": name, "workspace": home, "namespace": home, "cluster": "'sandbox'", "chart": "'charts/app'", "status": "'deployed'", "revision": "1",
	})
	insertRows(b, tx, "operations", map[string]string{"id": name, "instance": name, "kind": "'install'", "state": "'succeeded'", "revision": "1", "finished_at": blanks["TIMESTAMP"]})
	must(b, errors.Join(tx.Commit(), database.Close()))
	return c
}

// database does without db.Open, which would migrate that of an older program.
func (c crowded) database(b *testing.B) *sql.DB {
	database, err := sql.Open("sqlite", "file:"+filepath.Join(c.data, "berth.db")+"?_pragma=busy_timeout(10000)&_txlock=immediate")
	must(b, err)
	return database
}

var blanks = map[string]string{"TEXT": "''", "BYTEA": "x''", "TIMESTAMP": "'2026-01-01 00:00:00.000000'"}

// insertRows writes a row for each instance, whose number is i, and leaves blank the other columns that this program's table requires.
func insertRows(b *testing.B, tx *sql.Tx, table string, expressions map[string]string) {
	rows, err := tx.Query(`SELECT name, type, "notnull" AND dflt_value IS NULL FROM pragma_table_info($1)`, table)
	must(b, err)
	var columns, values []string
	for rows.Next() {
		var name, kind string
		var required bool
		if must(b, rows.Scan(&name, &kind, &required)); required || expressions[name] != "" {
			columns, values = append(columns, name), append(values, cmp.Or(expressions[name], blanks[kind], "0"))
		}
	}
	must(b, errors.Join(rows.Err(), rows.Close()))
	_, err = tx.Exec(fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d) INSERT INTO %s (%s) SELECT %s FROM n`,
		instanceCount, table, strings.Join(columns, ", "), strings.Join(values, ", ")))
	must(b, err)
}

// awaitHealth waits until every record has been read, and then until the server has stored what it read.
func (c crowded) awaitHealth(b *testing.B) {
	for _, w := range c.workspaces {
		for settled := false; !settled; time.Sleep(time.Second) {
			var unknown db.List[instance.InstanceSummary]
			w.Do("GET /instances?health=unknown&limit=1", nil).Want(http.StatusOK).Into(&unknown)
			settled = len(unknown.Items) == 0 || unknown.Items[0].Health.State == "" // An older program has none.
		}
	}
	database := c.database(b)
	for stored := 0; stored < instanceCount; time.Sleep(time.Second) {
		if database.QueryRow(`SELECT count(*) FROM instance_health WHERE notes LIKE '%healthy%'`).Scan(&stored) != nil {
			break // An older program has no such table.
		}
	}
	must(b, database.Close())
}

// cpuTime is that of the server's own process.
func (s *server) cpuTime(b *testing.B) (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.pid))
	must(b, err)
	for _, field := range strings.Fields(string(stat[strings.LastIndex(string(stat), ")"):]))[12:14] {
		ticks, err := strconv.Atoi(field)
		must(b, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

var residentLine = regexp.MustCompile(`VmRSS:\s+(\d+) kB`)

func (s *server) residentMiB(b *testing.B) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	must(b, err)
	kibibytes, err := strconv.ParseFloat(string(residentLine.FindSubmatch(status)[1]), 64)
	must(b, err)
	return kibibytes / 1024
}

func reportPair(b *testing.B, unit string, pair [2]float64) {
	figure(b, pair[0], unit)
	b.ReportMetric(pair[1], unit+"-base")
	b.ReportMetric(pair[0]/pair[1], unit+"-ratio")
}

// BenchmarkBusyCluster runs the program beside -before, or else beside itself. An older program watches pods only once it has made a check.
func BenchmarkBusyCluster(b *testing.B) {
	servers := [2]crowded{startCrowded(b, *berth), startCrowded(b, cmp.Or(*before, *berth))}
	for _, s := range servers {
		s.awaitHealth(b)
	}
	servers[0].workspaces[0].Do("GET /instances?health=healthy", nil).Want(http.StatusOK, `"pods":2,"ready":2`)
	b.Run("idle", func(b *testing.B) { measureIdle(b, servers) })
	for _, s := range servers {
		checkOnce(s.workspaces[0])
	}
	b.Run("idle-after-a-check", func(b *testing.B) { measureIdle(b, servers) })
	b.Run("page", func(b *testing.B) {
		const pages = 100
		var cpu [2]float64
		for range *rounds {
			for i, s := range servers {
				began := s.cpuTime(b)
				for page := range pages {
					s.workspaces[page%10].Do(fmt.Sprint("GET /instances?after=app-", page/10%4+1), nil).Want(http.StatusOK, `"next":"app-`)
				}
				cpu[i] += (s.cpuTime(b) - began).Seconds() * 1000 / pages / float64(*rounds)
			}
		}
		reportPair(b, "cpu-ms", cpu)
	})
}

// measureIdle takes both at the same time, and their mean memory from a sample each second.
func measureIdle(b *testing.B, servers [2]crowded) {
	var cpu, memory [2]float64
	began, samples := [2]time.Duration{servers[0].cpuTime(b), servers[1].cpuTime(b)}, idleTime.Seconds()
	for range int(samples) {
		time.Sleep(time.Second)
		for i, s := range servers {
			memory[i] += s.residentMiB(b) / samples
		}
	}
	for i, s := range servers {
		cpu[i] = (s.cpuTime(b) - began[i]).Seconds() * 1000 / samples
	}
	reportPair(b, "cpu-ms/s", cpu)
	reportPair(b, "MiB", memory)
	b.ReportMetric(float64(servers[0].cluster.podWatches.Load()), "pod-watches")
	b.ReportMetric(float64(servers[1].cluster.podWatches.Load()), "pod-watches-base")
}
