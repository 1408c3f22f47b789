package health

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth-sh/berth/internal/instance"
)

// stretch is a time for which an instance is in one state.
type stretch struct {
	workloadFacts
	lasts     time.Duration
	operation string
}

func TestWhatTheWebhookHears(t *testing.T) {
	endedAt := func(phase phase, at time.Time) workloadFacts {
		return job(phase).having(func(w *workloadFacts) { w.since = at })
	}
	var (
		well, broken    = stretch{deployment(ready), time.Minute, ""}, stretch{deployment(faulty), time.Minute, ""}
		blip            = stretch{deployment(faulty), 10 * time.Second, ""}
		done            = stretch{endedAt(completed, noon), time.Minute, ""}
		unseen          = stretch{job(completed).having(func(w *workloadFacts) { w.uid, w.assumed = "", true }), time.Minute, ""}
		yesterday       = noon.Add(-24 * time.Hour)
		row             = instance.InstanceSummary{CreatedAt: yesterday, UpdatedAt: yesterday}
		own, inherited  = past{row: row}, past{row: row, inheritedAt: &noon}
		failedOperation = past{row: row, failedAt: new(noon.Add(-time.Second))}
	)
	for name, c := range map[string]struct {
		past
		course []stretch
		want   string
	}{
		"a fault that passes":            {own, []stretch{well, blip, well, blip, well}, ""},
		"a fault that lasts":             {own, []stretch{well, broken, broken}, "degraded at 1m15s"},
		"a fault that comes and goes":    {own, []stretch{broken, well, broken, well, broken}, "degraded at 15s"},
		"a fault after a calm":           {own, []stretch{broken, {deployment(ready), 11 * time.Minute, ""}, broken}, "degraded at 15s, degraded at 12m15s"},
		"a fault after a new operation":  {own, []stretch{broken, {deployment(faulty), time.Minute, "next"}}, "degraded at 15s, degraded at 1m15s"},
		"no node":                        {own, []stretch{{waiting(unplaced, time.Minute), 2 * time.Minute, ""}}, "degraded at 1m0s"},
		"a Job fails":                    {own, []stretch{{endedAt(failed, noon), time.Hour, ""}}, "degraded at 0s"},
		"a Job completes":                {own, []stretch{done, {done.workloadFacts, time.Minute, "next"}}, "completed at 0s"},
		"a Job runs again":               {own, []stretch{done, {done.having(func(w *workloadFacts) { w.uid = "second" }), time.Minute, ""}}, "completed at 0s, completed at 1m0s"},
		"a Job was removed unseen":       {own, []stretch{unseen}, "completed at 6s"},
		"an operation's own failure":     {failedOperation, []stretch{broken}, ""},
		"the Job that failed it":         {failedOperation, []stretch{{endedAt(failed, noon.Add(-time.Second)), time.Minute, ""}}, ""},
		"a Job that fails later":         {failedOperation, []stretch{{endedAt(failed, noon.Add(time.Minute)), time.Minute, ""}}, "degraded at 0s"},
		"a fault after a failure passed": {failedOperation, []stretch{well, broken}, "degraded at 1m15s"},
		"an end long before the upgrade": {inherited, []stretch{{endedAt(completed, yesterday), time.Minute, ""}}, ""},
		"an end during the upgrade":      {inherited, []stretch{{endedAt(completed, noon.Add(-time.Minute)), time.Minute, ""}}, "completed at 0s"},
		"removed before the upgrade":     {inherited, []stretch{unseen}, ""},
		"broken before the upgrade":      {inherited, []stretch{broken}, ""},
		"broken after the upgrade":       {inherited, []stretch{well, broken}, "degraded at 1m15s"},
		"an end long before an adoption": {past{row: instance.InstanceSummary{CreatedAt: noon}}, []stretch{{endedAt(completed, yesterday), time.Minute, ""}}, ""},
	} {
		var (
			heard []string
			a     announced
			s     spell
			now   = noon
		)
		for _, step := range c.course {
			// Like the announcer, this looks again only while it is told to.
			for end, again := now.Add(step.lasts), true; now.Before(end); now = now.Add(time.Second) {
				if !again {
					continue
				}
				v, news := decide(new(release(step.workloadFacts)), situation{status: instance.Deployed, now: now}), false
				s = s.after(v, cmp.Or(step.operation, "first"), now)
				if a, news, again = a.next(v, s, now); news && !c.covers(v, s, now) {
					heard = append(heard, fmt.Sprint(v.state, " at ", now.Sub(noon)))
				}
			}
		}
		if got := strings.Join(heard, ", "); got != c.want {
			t.Errorf("%s: heard %q, want %q", name, got, c.want)
		}
	}
}
