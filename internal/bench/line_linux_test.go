package bench

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/audit"
	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// afterChange is how long all that a server does is put down to a change: the time in which it must have acted on it.
const afterChange = 5 * time.Second

// BenchmarkLongLine has 500 requests join through the API. Its CPU times include the server's workers.
func BenchmarkLongLine(b *testing.B) {
	cluster := sandboxtest.Private(b, sandbox.Options{NoNodes: true})
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	must(b, err)
	s := startOn(b, *berth, cluster.Cluster)
	l := newLongLine(b, cluster, s.Platform, string(kubeconfig))

	const checks, joins = 10, 50
	check := compare(s.spending(b, 0, func() {
		for range checks {
			l.check()
		}
	}), timed(func() { time.Sleep(2 * time.Second) }))[0] // A user may ask for five checks a second.
	check.wall, check.cpu = check.wall/checks, check.cpu/checks
	// An install is asked about only after its window, since each answer costs CPU time too.
	var await func()
	installs := 0
	// The installs go round the workspaces as the line does, so each starts a worker to apply with, and finds one that renders.
	for _, w := range l.workspaces[1:] {
		l.checkIn(w)
	}
	alone := compare(s.spending(b, afterChange, func() {}), s.spending(b, afterChange, func() {
		installs++
		await = l.install(l.workspaces[installs%len(l.workspaces)], fmt.Sprint("direct-", installs))
	}), timed(func() { await() }))

	l.fillCluster()
	for i := range lineLength - joins {
		l.join(i)
	}
	joining := s.spending(b, 0, func() {
		for i := range joins {
			l.join(lineLength - joins + i)
		}
	})()
	var delays []time.Duration
	var freed time.Time
	passes, passTime := l.metric("berth_line_passes_total"), l.metric("berth_line_pass_seconds_total")
	costs := compare(s.spending(b, afterChange, func() {}), s.spending(b, afterChange, l.freeNothing), s.spending(b, afterChange, l.cancelHead),
		s.spending(b, afterChange, func() {
			freed = time.Now()
			await = l.freeOneCard()
		}),
		timed(func() {
			await()
			delays = append(delays, l.lastStart().Sub(freed))
		}))
	l.wantInLine()
	pass := (l.metric("berth_line_pass_seconds_total") - passTime) / (l.metric("berth_line_passes_total") - passes)

	for _, row := range []struct {
		name string
		cost
	}{
		{"ordinary-check", check}, {"rest-without-a-line", alone[0]}, {"direct-install", alone[1]}, {"join", cost{wall: joining.wall / joins, cpu: joining.cpu / joins}},
		{"rest", costs[0]}, {"frees-nothing", costs[1]}, {"cancel-at-the-head", costs[2]}, {"frees-room-for-one", costs[3]},
	} {
		b.Run(row.name, func(b *testing.B) {
			figure(b, row.wall.Seconds()*1000, "ms")
			b.ReportMetric(row.cpu.Seconds()*1000, "cpu-ms")
			b.ReportMetric(float64(row.cpu)/float64(check.cpu), "checks")
		})
	}
	b.Run("pass", func(b *testing.B) { figure(b, pass*1000, "ms") })
	b.Run("room-to-start", func(b *testing.B) {
		figure(b, median(delays, time.Duration.Seconds), "s")
		b.ReportMetric(slices.Max(delays).Seconds(), "s-longest")
	})
}

// lastStart is when the latest operation left the line, which is after its new check.
func (l *longLine) lastStart() time.Time {
	var events db.List[audit.Event]
	l.admin.Do("GET /audit?action=start-install&limit=1", nil).Want(http.StatusOK).Into(&events)
	return events.Items[0].Time
}

// spending gives the time that do takes, and the CPU time from its start until at least window has passed.
func (s *server) spending(b *testing.B, window time.Duration, do func()) work {
	return func() cost {
		began, before := time.Now(), familyTime(b, s.pid)
		do()
		took := time.Since(began)
		time.Sleep(window - took)
		return cost{wall: took, cpu: familyTime(b, s.pid) - before}
	}
}

// familyTime is the CPU time of a process and of its children, those that have ended too.
func familyTime(b *testing.B, pid int) (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0 // It has just ended.
	}
	for _, field := range strings.Fields(string(stat[strings.LastIndex(string(stat), ")"):]))[12:16] {
		ticks, err := strconv.Atoi(field)
		must(b, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for _, child := range strings.Fields(string(children)) {
			pid, _ := strconv.Atoi(child)
			total += familyTime(b, pid)
		}
	}
	return total
}
