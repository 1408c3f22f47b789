package differential

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/kube"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox"
)

var gpuSeeds = flag.Int("gpu-seeds", 12, "how many seeds to play beside the operators; each makes up to three deployments")

// What a queue does with a release.
const (
	admittedNow = "admitted now"
	waits       = "waits"
	never       = "never admitted"
)

func TestBerthAgreesWithTheOperators(t *testing.T) {
	c := startCluster(t, sandbox.AllOperators)
	c.Apply(t, "", workloadPriorities)
	c.readCRDs(t)
	score, plays := tally{counts: map[string]int{}}, map[string]func(*testing.T){}
	for seed := *first; seed < *first+*gpuSeeds; seed++ {
		plays[fmt.Sprintf("seed-%04d", seed)] = func(t *testing.T) { c.playGPU(t, generateGPU(seed), &score) }
	}
	runTogether(t, plays)
	score.print(t)
	// Berth could otherwise pass by knowing nothing.
	if unknown := score.counts["that run: "+string(unsure)] + score.counts["that fail: "+string(unsure)]; unknown > 1+score.counts["deployments"]/5 {
		t.Errorf("Berth's verdict is unknown for %d deployments", unknown)
	}
}

func (c *cluster) playGPU(t *testing.T, s gpuScenario, score *tally) {
	c.prepareGPU(t, s)
	var options rehearse.Options
	if s.clientSide {
		options.ServerSide = "false"
	}
	for step, w := range s.versions {
		if s.queues != nil {
			c.submitRivals(t, s, step)
		}
		c.pause(t, s.namespace)
		d := deployment{s.namespace, writeChart(t, w.objects(s.scenario)), options}
		before := c.dump(t, s.namespace)
		predicted := predictions{saved: predict(t, d, c.load(t, s.namespace, before), nil), live: predict(t, d, c.live, c.Config)}
		result := predicted.judge(c.carryOut(t, s, w, d, predicted))
		t.Logf("%s: %s; %s", w.kind, result.actual, result.agreement)
		score.add(step, result.actual, result.agreement)
		score.addOperated(s, w, result)
		if result.agreement == disagrees || result.agreement == unsure {
			text := fmt.Sprintf("deployment %d, client-side %v; on a saved snapshot %s; live, %s: %s", step+1, s.clientSide,
				judgeOperated(predicted.saved, result.actual), judgeOperated(predicted.live, result.actual), result)
			keep(t, fmt.Sprintf("%s-%d", s.namespace, step+1), d, text, map[string][]any{"snapshot.yaml": before, "after.yaml": c.dump(t, s.namespace)})
			if t.Log(text); result.agreement == disagrees {
				t.FailNow()
			}
		}
		if !result.actual.runs || result.actual.overshot {
			return
		}
	}
}

// carryOut deploys. If a queued release does not come up, its rivals are removed, which tells waiting from never.
func (c *cluster) carryOut(t *testing.T, s gpuScenario, w operated, d deployment, predicted predictions) outcome {
	c.churn.reset(s.namespace)
	if err := c.helm(t, d, noWaiter{}); err != nil {
		return refusal(err)
	}
	accepted := func(o outcome) bool { return predicted.judge(o).agreement != disagrees }
	if s.queues == nil {
		return c.watchUntil(t, s, w, accepted)
	}
	now := c.watchUntil(t, s, w, func(o outcome) bool {
		return o.pending() == (warnsOfWaiting(predicted.live) || predicted.live.Verdict == report.Fails) || !o.runs && !o.pending()
	})
	later := now
	if !now.runs {
		c.removeRivals(t, s)
		later = c.watchUntil(t, s, w, func(o outcome) bool { return o.runs || accepted(o) })
	}
	switch {
	case later.pending():
		later.queue = never
	case now.pending():
		later.queue, later.evidence = waits, append(now.evidence, later.evidence...)
	default:
		later.queue = admittedNow
	}
	return later
}

// watchUntil returns what the namespace has settled on. A cluster that contradicts Berth, or gives no reason, gets longer.
func (c *cluster) watchUntil(t *testing.T, s gpuScenario, w operated, expected func(outcome) bool) outcome {
	c.pause(t, s.namespace)
	if o := c.observeOperated(t, s.scenario, w); o.runs && expected(o) {
		return o
	}
	for tries := 1; ; tries++ {
		c.settle(t, s.namespace)
		o := c.observeOperated(t, s.scenario, w)
		if clear := o.runs || len(o.stages) > 0; clear && (expected(o) || tries > 4) || tries > 12 {
			return o
		}
	}
}

// predictions are both held against the cluster. On a saved snapshot the models stand alone, and live they meet the real webhooks.
type predictions struct{ saved, live *report.Report }

// judge compares the worse of the two.
func (p predictions) judge(actual outcome) comparison {
	saved, live := comparison{p.saved, actual, judgeOperated(p.saved, actual)}, comparison{p.live, actual, judgeOperated(p.live, actual)}
	if order := []agreement{agrees, warns, overshoots, unsure, disagrees}; slices.Index(order, live.agreement) > slices.Index(order, saved.agreement) {
		return live
	}
	return saved
}

func warnsOfWaiting(predicted *report.Report) bool {
	return slices.ContainsFunc(predicted.Findings, func(f report.Finding) bool { return f.Code == "queue/waits" })
}

// judgeOperated also wants Berth to say that a release waits if, and only if, it does.
func judgeOperated(predicted *report.Report, actual outcome) agreement {
	if predicted.Verdict == report.Unknown {
		return unsure
	}
	if actual.denied {
		// Berth files a denial that only a dry run meets under security, and one by Kueue under queue.
		actual.stages = append([]string{"security", "queue"}, actual.stages...)
	}
	a := judge(predicted, actual)
	switch {
	case a == disagrees && actual.overshot && judge(predicted, outcome{stages: []string{"quota"}}) == agrees:
		return overshoots
	case a != disagrees && actual.runs && warnsOfWaiting(predicted) != (actual.queue == waits):
		return disagrees
	}
	return a
}

func (t *tally) addOperated(s gpuScenario, w operated, result comparison) {
	t.Lock()
	defer t.Unlock()
	t.counts["of kind "+w.kind]++
	if result.actual.queue != "" {
		t.counts[fmt.Sprintf("in a queue, %s: %s", result.actual.queue, result.agreement)]++
	}
	if s.devices != nil {
		t.counts["with device claims"]++
	}
	if w.autoscaled() {
		t.counts["with an autoscaler"]++
	}
}

type noWaiter struct{}

func (noWaiter) Wait(kube.ResourceList, time.Duration) error            { return nil }
func (noWaiter) WaitWithJobs(kube.ResourceList, time.Duration) error    { return nil }
func (noWaiter) WaitForDelete(kube.ResourceList, time.Duration) error   { return nil }
func (noWaiter) WatchUntilReady(kube.ResourceList, time.Duration) error { return nil }
