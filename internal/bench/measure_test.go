//go:build unix

package bench

import (
	"bytes"
	"cmp"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

var (
	berth      = flag.String("berth", "../../bin/berth", "the program to measure")
	before     = flag.String("before", "", "another build of the program, for the rows that compare two")
	moreCharts = flag.String("charts", "", "a folder of charts to measure beside the examples")
	rounds     = flag.Int("rounds", 9, "runs of each side of a comparison")
)

func TestMain(m *testing.M) { servertest.Main(m) }

// cost is what one piece of work took. Only a program's CPU time and peak memory are known; they include its workers.
type cost struct {
	wall, cpu time.Duration
	memory    int64
}

type work func() cost

// compare runs the pieces of work in turn, so that a busy machine slows all alike, and gives their medians.
// The first round only warms them.
func compare(pieces ...work) []cost {
	samples := make([][]cost, len(pieces))
	for range *rounds + 1 {
		for i, piece := range pieces {
			samples[i] = append(samples[i], piece())
		}
	}
	medians := make([]cost, len(pieces))
	for i, all := range samples {
		medians[i] = cost{
			wall:   median(all[1:], func(c cost) time.Duration { return c.wall }),
			cpu:    median(all[1:], func(c cost) time.Duration { return c.cpu }),
			memory: median(all[1:], func(c cost) int64 { return c.memory }),
		}
	}
	return medians
}

func median[T any, N cmp.Ordered](items []T, measure func(T) N) N {
	var all []N
	for _, item := range items {
		all = append(all, measure(item))
	}
	slices.Sort(all)
	return all[len(all)/2]
}

// report gives the ratio of the two, and returns it.
func report(b *testing.B, measured, base cost) float64 {
	ratio := float64(measured.wall) / float64(base.wall)
	figure(b, ratio, "ratio")
	b.ReportMetric(measured.wall.Seconds()*1000, "ms")
	b.ReportMetric(base.wall.Seconds()*1000, "ms-base")
	if measured.cpu > 0 {
		b.ReportMetric(float64(measured.cpu)/float64(base.cpu), "ratio-cpu")
	}
	return ratio
}

func figure(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op") // The time of the whole comparison says nothing.
	b.ReportMetric(value, unit)
}

func timed(do func()) work {
	return func() cost {
		began := time.Now()
		do()
		return cost{wall: time.Since(began)}
	}
}

// program is a command that must exit with one of the statuses.
func program(b *testing.B, statuses []int, words ...string) work {
	return func() cost {
		b.Helper()
		var said bytes.Buffer
		command := command(b, words...)
		command.Stdout, command.Stderr = io.Discard, &said
		began := time.Now()
		if err := command.Run(); !slices.Contains(statuses, command.ProcessState.ExitCode()) {
			b.Fatalf("%q: %v, want status %v\n%s", words, err, statuses, &said)
		}
		state := command.ProcessState
		return cost{time.Since(began), state.UserTime() + state.SystemTime(), int64(state.SysUsage().(*syscall.Rusage).Maxrss)}
	}
}

var (
	passes  = []int{0}
	fails   = []int{1}
	answers = []int{0, 1}
)

func command(b *testing.B, words ...string) *exec.Cmd {
	c := exec.Command(words[0], words[1:]...)
	c.Env = append(os.Environ(), "KUBECONFIG="+sandboxtest.Shared(b).Kubeconfig())
	return c
}

// eachChart measures the charts that render with their defaults, and then gives the median of their ratios.
func eachChart(b *testing.B, measure func(b *testing.B, dir string) float64) {
	found, err := filepath.Glob("../../charts/*/Chart.yaml")
	must(b, err)
	// The sandbox runs no LeaderWorkerSet operator here, so that check would end at its unknown kind.
	found = slices.DeleteFunc(found, func(file string) bool { return filepath.Base(filepath.Dir(file)) == "vllm-multinode" })
	if *moreCharts != "" {
		more, err := filepath.Glob(filepath.Join(*moreCharts, "*", "Chart.yaml"))
		must(b, err)
		found = append(found, more...)
	}
	var ratios []float64
	for _, file := range found {
		dir := filepath.Dir(file)
		b.Run(filepath.Base(dir), func(b *testing.B) {
			if err := command(b, "helm", "template", "app", dir).Run(); err != nil {
				b.Skipf("helm template: %v", err)
			}
			ratios = append(ratios, measure(b, dir))
		})
	}
	if len(ratios) > 0 {
		b.Run("median", func(b *testing.B) { figure(b, median(ratios, func(r float64) float64 { return r }), "ratio") })
	}
}

func write(b *testing.B, name, text string) string {
	must(b, os.MkdirAll(filepath.Dir(name), 0o700))
	must(b, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func must(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
