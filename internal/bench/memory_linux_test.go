package bench

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-sh/berth/internal/server/servertest"
)

const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"

// BenchmarkMemoryUnderLoad has one user send a load of checks at once, while another asks for a check twice a second.
// BERTH_MEMORY gives the server a smaller budget.
func BenchmarkMemoryUnderLoad(b *testing.B) {
	versions := func(template string) func(int) any {
		return func(i int) any { return object{"name": "a", "chartArchive": servertest.Archive(b, i, template)} }
	}
	same := func(body object) func(int) any {
		body["name"], body["chart"] = "a", servertest.App
		text, err := json.Marshal(body)
		must(b, err)
		shared := string(text)
		return func(int) any { return shared }
	}
	noise := make([]byte, 19<<20*3/4)
	_, _ = rand.Read(noise) // It never fails.
	zeros := func(size int) string { return "[" + strings.Repeat("0,", size/2) + "0]" }
	for _, load := range []struct {
		name  string
		count int
		body  func(int) any
	}{
		{"LargeStrings", 8, versions(`{{ $a := repeat 450000000 "x" }}`)},
		{"OrdinaryCharts", 30, versions(configMap)},
		{"BodiesWithAnArchive", 30, same(object{"chartArchive": noise})},
		{"BodiesWithAString", 30, same(object{"values": object{"a": strings.Repeat("x", 19<<20)}})},
		{"BodiesWithAList", 4, same(object{"values": object{"a": json.RawMessage(zeros(19 << 20))}})},
		{"TooMuchYAML", 4, same(object{"valuesYaml": "a: " + zeros(4<<20-16)})},
		{"MostYAML", 4, same(object{"valuesYaml": "a: " + zeros(980_000)})},
		{"MostJSON", 4, same(object{"values": object{"a": json.RawMessage(zeros(980_000))}})},
	} {
		b.Run(load.name, func(b *testing.B) {
			s := startServer(b)
			w := s.Workspace(object{})
			s.measureUnder(b, load.count, func(i int) error {
				answer, err := w.Try("POST /checks", load.body(i))
				if err == nil && answer.Status == http.StatusServiceUnavailable {
					return errBusy
				}
				if err == nil && (answer.Status >= http.StatusInternalServerError || strings.Contains(answer.Body, `"verdict":"unknown"`)) {
					return fmt.Errorf("%d %s", answer.Status, answer.Body)
				}
				return err
			})
		})
	}
	b.Run("Installs", func(b *testing.B) {
		s := startServer(b)
		var all []servertest.Workspace
		for range 20 {
			all = append(all, s.Workspace(object{"requests.cpu": "1"}))
		}
		s.measureUnder(b, 200, func(i int) error { return deploy(all[i%len(all)], fmt.Sprint("app-", i)) })
	})
}

var errBusy = errors.New("the server was too busy")

// measureUnder makes count calls at once. It reports the resident memory of the server and its workers, at its peak and
// ten seconds after the last answer, how many calls got a 503, and the slowest answer to another user, who must get every one.
func (s *server) measureUnder(b *testing.B, count int, call func(i int) error) {
	theirs := s.Workspace(object{})
	theirs = theirs.As(theirs.Member(theirs.Name, "other", "deployer"))
	var peak, peakPrivate float64
	var slowest time.Duration
	var observers sync.WaitGroup
	ctx, stop := context.WithCancel(b.Context())
	observers.Go(func() {
		wait.Until(func() {
			resident, private := s.held()
			peak, peakPrivate = max(peak, resident), max(peakPrivate, private)
		}, 25*time.Millisecond, ctx.Done())
	})
	observers.Go(func() {
		wait.Until(func() {
			began := time.Now()
			answer, err := theirs.Try("POST /checks", object{"name": "web", "chart": servertest.App})
			if slowest = max(slowest, time.Since(began)); err != nil || !strings.Contains(answer.Body, `"verdict":"runs"`) {
				b.Errorf("the other user got %d %s, %v", answer.Status, answer.Body, err)
			}
		}, 500*time.Millisecond, ctx.Done())
	})

	var calls errgroup.Group
	var busy atomic.Int32
	began := time.Now()
	for i := range count {
		calls.Go(func() (err error) {
			if err = call(i); errors.Is(err, errBusy) {
				busy.Add(1)
				return nil
			}
			return err
		})
	}
	err := calls.Wait()
	b.ReportMetric(time.Since(began).Seconds(), "s")
	time.Sleep(10 * time.Second)
	after, _ := s.held()
	stop()
	observers.Wait()
	must(b, err)
	figure(b, peak, "MiB-peak")
	b.ReportMetric(peakPrivate, "MiB-peak-private")
	b.ReportMetric(after, "MiB-after")
	b.ReportMetric(float64(busy.Load()), "busy")
	b.ReportMetric(slowest.Seconds(), "s-other")
}

// held gives MiB. Resident counts the program's pages once for each process, and private leaves them out.
func (s *server) held() (resident, private float64) {
	all, _ := procfs.AllProcs()
	for _, process := range all {
		// A process that has just ended holds nothing.
		if stat, _ := process.Stat(); process.PID == s.pid || stat.PPID == s.pid {
			pages, _ := process.Statm()
			resident += float64(pages.ResidentBytes()) / (1 << 20)
			private += float64(pages.ResidentBytes()-pages.SHRBytes()) / (1 << 20)
		}
	}
	return resident, private
}
