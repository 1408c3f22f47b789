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
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

var (
	first    = flag.Int("first", 1, "the first seed")
	seeds    = flag.Int("seeds", 12, "how many seeds to play; each makes up to four deployments")
	together = flag.Int("together", 12, "how many seeds or written cases to play at once")
	patience = flag.Duration("patience", 1500*time.Millisecond, "how long a namespace must be still to count as settled")
)

func TestMain(m *testing.M) {
	render.ServeIfWorker()
	os.Exit(m.Run())
}

func TestBerthAgreesWithTheCluster(t *testing.T) {
	c := startCluster(t)
	t.Run("generated", func(t *testing.T) {
		score, plays := tally{counts: map[string]int{}}, map[string]func(*testing.T){}
		for seed := *first; seed < *first+*seeds; seed++ {
			plays[fmt.Sprintf("seed-%04d", seed)] = func(t *testing.T) { c.playGenerated(t, generate(seed), &score) }
		}
		runTogether(t, plays)
		score.print(t)
	})
	t.Run("written", func(t *testing.T) {
		plays := map[string]func(*testing.T){}
		for name, steps := range writtenCases(t) {
			plays[name] = func(t *testing.T) { c.playWritten(t, steps) }
		}
		runTogether(t, plays)
	})
}

// runTogether has a limit of its own, since these tests mostly wait and -parallel follows the cores.
func runTogether(t *testing.T, tests map[string]func(*testing.T)) {
	var group errgroup.Group
	group.SetLimit(*together)
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		group.Go(func() error {
			t.Run(name, tests[name])
			return nil
		})
	}
	must(t, group.Wait())
}

func (c *cluster) playGenerated(t *testing.T, s scenario, score *tally) {
	c.prepare(t, s)
	var options rehearse.Options
	if s.clientSide {
		options.ServerSide = "false"
	}
	for step, revision := range s.revisions {
		if step > 0 {
			c.settle(t, s.namespace)
		}
		result := c.compare(t, deployment{s.namespace, writeChart(t, s.objects(revision)), options})
		score.add(step, result.actual, result.agreement)
		if result.agreement == disagrees {
			t.Fatalf("deployment %d: %s\n%s", step+1, result, s.describe(step))
		}
		if !result.actual.runs && !s.stubborn {
			return
		}
	}
}

// deployment is one helm upgrade --install.
type deployment struct {
	namespace, chart string
	options          rehearse.Options
}

type comparison struct {
	predicted *report.Report
	actual    outcome
	agreement agreement
}

func (c comparison) String() string {
	var text strings.Builder
	_ = report.WriteText(&text, c.predicted, report.TextOptions{Release: releaseName})
	return fmt.Sprintf("the cluster says %s\n%s\n\nBerth says:\n%s", c.actual, strings.Join(c.actual.evidence, "\n"), &text)
}

func (c *cluster) compare(t *testing.T, d deployment) comparison {
	predicted := predict(t, d, c.live, nil)
	// A cluster that contradicts Berth gets longer to change its mind.
	actual := c.deploy(t, d, func(o outcome) bool { return judge(predicted, o) != disagrees })
	t.Logf("%s; %s", actual, judge(predicted, actual))
	return comparison{predicted, actual, judge(predicted, actual)}
}

// predict sends dry runs if it is given an identity.
func predict(t *testing.T, d deployment, source snapshot.Source, identity *rest.Config) *report.Report {
	chart := render.Open(render.Source{Path: d.chart}, render.Options{})
	defer chart.Close()
	result, err := check.Run(t.Context(), check.Request{Release: releaseName, Namespace: d.namespace, Chart: chart, Cluster: source, Identity: identity, Options: d.options, NoFix: true})
	must(t, err)
	return result.Report
}

type agreement string

const (
	agrees    agreement = "Berth agrees"
	warns     agreement = "Berth warns of a race"
	disagrees agreement = "Berth DISAGREES"
	// Neither of these is agreement.
	unsure     agreement = "Berth's verdict is unknown"
	overshoots agreement = "the cluster overshot the quota that Berth names"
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

func (t *tally) print(to *testing.T) {
	for _, line := range slices.Sorted(maps.Keys(t.counts)) {
		to.Logf("%4d %s", t.counts[line], line)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
