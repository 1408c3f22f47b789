package differential

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
)

var (
	first    = flag.Int("first", 1, "the first seed")
	seeds    = flag.Int("seeds", 12, "how many seeds to play; each makes up to four deployments")
	together = flag.Int("together", 12, "how many seeds to play at once")
	patience = flag.Duration("patience", 1500*time.Millisecond, "how long a namespace must be still to count as settled")
)

func TestMain(m *testing.M) {
	render.ServeIfWorker()
	os.Exit(m.Run())
}

func TestBerthAgreesWithTheCluster(t *testing.T) {
	c := startCluster(t)
	var (
		group errgroup.Group
		score = tally{counts: map[string]int{}}
	)
	group.SetLimit(*together)
	for seed := *first; seed < *first+*seeds; seed++ {
		group.Go(func() error {
			t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { play(t, c, generate(seed), &score) })
			return nil
		})
	}
	must(t, group.Wait())
	for _, line := range slices.Sorted(maps.Keys(score.counts)) {
		t.Logf("%4d %s", score.counts[line], line)
	}
}

func play(t *testing.T, c *cluster, s scenario, score *tally) {
	c.prepare(t, s)
	for step, revision := range s.revisions {
		if step > 0 {
			c.settle(t, s.namespace)
		}
		dir := writeChart(t, s, revision)
		predicted := predict(t, c, s, dir)
		// A cluster that contradicts Berth gets longer to change its mind.
		actual := c.deploy(t, s, dir, func(o outcome) bool { return judge(predicted, o) != disagrees })
		agreement := judge(predicted, actual)
		score.add(step, actual, agreement)
		t.Logf("deployment %d: %s; %s", step+1, actual, agreement)
		if agreement == disagrees {
			var text strings.Builder
			must(t, report.WriteText(&text, predicted, report.TextOptions{Release: releaseName}))
			t.Fatalf("deployment %d: the cluster says %s\n%s\n\nBerth says:\n%s\n%s", step+1, actual, strings.Join(actual.evidence, "\n"), &text, s.describe(step))
		}
		if !actual.runs && !s.stubborn {
			return
		}
	}
}

func predict(t *testing.T, c *cluster, s scenario, dir string) *report.Report {
	chart := render.Open(render.Source{Path: dir}, render.Options{})
	defer chart.Close()
	request := check.Request{Release: releaseName, Namespace: s.namespace, Chart: chart, Cluster: c.live, NoFix: true}
	if s.clientSide {
		request.Options.ServerSide = "false"
	}
	result, err := check.Run(t.Context(), request)
	must(t, err)
	return result.Report
}

type agreement string

const (
	agrees    agreement = "Berth agrees"
	warns     agreement = "Berth warns of a race"
	disagrees agreement = "Berth DISAGREES"
)

// judge wants the cluster's verdict and, for a failure, an error of a stage that the cluster shows.
func judge(predicted *report.Report, actual outcome) agreement {
	failing, racing := sets.New[string](), false
	for _, f := range predicted.Findings {
		if f.Severity == report.Error {
			failing.Insert(f.Code.Stage())
		}
		racing = racing || strings.HasSuffix(string(f.Code), "/race")
	}
	switch {
	case racing && predicted.Verdict == report.Runs:
		return warns
	case actual.runs && predicted.Verdict == report.Runs, !actual.runs && failing.HasAny(actual.stages...):
		return agrees
	}
	return disagrees
}

type tally struct {
	sync.Mutex
	counts map[string]int
}

func (t *tally) add(step int, actual outcome, a agreement) {
	t.Lock()
	defer t.Unlock()
	t.counts["deployments"]++
	t.counts["of them upgrades"] += min(step, 1)
	t.counts[fmt.Sprintf("that %s: %s", map[bool]string{true: "run", false: "fail"}[actual.runs], a)]++
	for _, stage := range actual.stages {
		t.counts["with a failure in stage "+stage]++
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
