package health

import (
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/instance"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func deployment(phase phase) workloadFacts {
	return workloadFacts{ref: ref{"apps", "Deployment", "web"}, phase: phase, what: "is so", switchable: true}
}

func job(phase phase) workloadFacts {
	return workloadFacts{ref: ref{"batch", "Job", "train"}, uid: "first", phase: phase, what: "is so", switchable: true, finishes: true}
}

func (w workloadFacts) having(change func(*workloadFacts)) workloadFacts {
	change(&w)
	return w
}

func waiting(phase phase, age time.Duration) workloadFacts {
	return deployment(phase).having(func(w *workloadFacts) { w.since, w.patience, w.pod = noon.Add(-age), controllerTime, "pod" })
}

func release(workloads ...workloadFacts) facts {
	return facts{revision: 2, status: common.StatusDeployed, workloads: workloads}
}

func (f facts) having(change func(*facts)) facts {
	change(&f)
	return f
}

func leaving(by time.Time) func(*facts) { return func(f *facts) { f.leaving, f.leftBy = 1, by } }

func TestDecide(t *testing.T) {
	var (
		deployed   = situation{status: instance.Deployed}
		stopped    = situation{status: instance.Stopped, stopped: true}
		installing = situation{status: instance.PendingInstall, action: instance.Install}
		growing    = situation{status: instance.Deployed, nodeMayCome: map[types.UID]bool{"pod": true}}
		barePod    = workloadFacts{ref: ref{"", "Pod", "tool"}, phase: gone, deletable: true}
	)
	for name, c := range map[string]struct {
		facts
		situation
		want string
	}{
		"ready":                             {release(deployment(ready)), deployed, "healthy"},
		"no workloads":                      {release(), deployed, "healthy"},
		"at zero by the chart":              {release(deployment(idle)), deployed, "healthy"},
		"a Job that runs":                   {release(job(ready)), deployed, "healthy, 1 to go"},
		"a Job that is through beside more": {release(job(completed), deployment(ready)), deployed, "healthy"},
		"one of two Jobs is through":        {release(job(completed), job(starting)), deployed, "progressing, 1 to go"},
		"all Jobs are through":              {release(job(completed), job(completed)), deployed, "completed"},
		"a Job ended unseen":                {release(job(completed).having(func(w *workloadFacts) { w.assumed = true })), deployed, "completed"},
		"a failed Job":                      {release(deployment(ready), job(failed)), deployed, "degraded"},
		"a deleted Job":                     {release(job(completed), job(gone)), deployed, "degraded"},
		"queued":                            {release(deployment(ready), job(queued)), deployed, "queued, 1 to go"},
		"queued beside a start":             {release(deployment(starting), job(queued)), deployed, "progressing, 1 to go"},
		"a fault beside a start":            {release(deployment(starting), deployment(faulty)), deployed, "degraded"},
		"scaled to zero":                    {release(deployment(off)), deployed, "degraded"},
		"one workload is gone":              {release(deployment(ready), deployment(gone)), deployed, "degraded"},
		"all workloads are gone":            {release(deployment(gone), job(gone)), deployed, "missing"},
		"no record":                         {facts{}, deployed, "missing"},
		"a kept history":                    {facts{revision: 2, status: common.StatusUninstalled}, deployed, "missing"},
		"no namespace":                      {release(deployment(ready)).having(func(f *facts) { f.namespaceGone = true }), installing, "missing"},
		"an outline to come":                {release().having(func(f *facts) { f.unread = true }), deployed, "unknown"},
		"a record that cannot be read":      {release().having(func(f *facts) { f.unreadable = true }), deployed, "unknown"},

		"a pod is due":                      {release(waiting(stalled, time.Second)), deployed, "progressing"},
		"a pod is overdue":                  {release(waiting(stalled, 5*time.Second)), deployed, "degraded"},
		"just without a node":               {release(waiting(unplaced, time.Second)), deployed, "progressing"},
		"without a node":                    {release(waiting(unplaced, 6*time.Second)), deployed, "degraded"},
		"without a node until a pod leaves": {release(waiting(unplaced, time.Minute)).having(leaving(noon)), deployed, "progressing"},
		"beside a pod on a dead node":       {release(waiting(unplaced, time.Minute)).having(leaving(noon.Add(-time.Hour))), deployed, "degraded"},
		"a pod has time to start":           {release(waiting(starting, time.Second)), deployed, "progressing"},
		"a pod has had its time":            {release(waiting(starting, time.Minute)), deployed, "degraded"},
		"an install has its own timeout":    {release(waiting(starting, time.Hour)), installing, "progressing"},
		"a node may come":                   {release(waiting(unplaced, 10*time.Minute)), growing, "progressing"},
		"no node has come":                  {release(waiting(unplaced, 16*time.Minute)), growing, "degraded"},

		"an install without a record":    {facts{}, installing, "progressing"},
		"an install without workloads":   {release(deployment(gone)), installing, "progressing"},
		"an install that waits for room": {release(waiting(unplaced, time.Minute)), installing, "progressing"},
		"an install that is queued":      {release(job(queued)), installing, "queued, 1 to go"},
		"an install that crashes":        {release(deployment(faulty)), installing, "degraded"},
		"an install by Helm in its hook": {facts{revision: 1, status: common.StatusPendingInstall, workloads: []workloadFacts{deployment(gone)}}, situation{}, "progressing"},
		"an upgrade that Helm left":      {facts{revision: 3, status: common.StatusPendingUpgrade, workloads: []workloadFacts{deployment(ready)}}, situation{}, "healthy"},
		"an uninstall":                   {release(deployment(faulty)), situation{action: instance.Uninstall}, "progressing"},
		"a resume":                       {release(deployment(off)), situation{action: instance.Resume, stopped: true}, "progressing"},

		"stopped":                           {release(deployment(off), job(failed), barePod), stopped, "stopped"},
		"stopped by deleting":               {release(barePod), stopped, "stopped"},
		"stopped, and then deleted":         {release(deployment(gone)), stopped, "missing"},
		"stopped, and then uninstalled":     {facts{}, stopped, "missing"},
		"stopped, with a pod that leaves":   {release(deployment(off)).having(leaving(noon)), stopped, "progressing"},
		"stopped, with a pod that is stuck": {release(deployment(off)).having(leaving(noon.Add(-time.Hour))), stopped, "degraded"},
		"stopped, with a pod that stays":    {release(deployment(off)).having(func(f *facts) { f.pods = 1 }), stopped, "degraded"},
		"stopped, and scaled up":            {release(deployment(ready)).having(func(f *facts) { f.pods = 1 }), stopped, "healthy, restarted"},
		"stopped, and scaled up in part":    {release(deployment(starting), deployment(off)), stopped, "degraded, restarted"},
		"a stop that failed before it came": {release(deployment(ready)), situation{status: instance.Failed, stopped: true}, "healthy"},
		"stopped, but for an ignored switch": {
			release(deployment(ready).having(func(w *workloadFacts) { w.Group = "example.com" })).having(func(f *facts) { f.pods = 1 }), stopped, "degraded",
		},
	} {
		c.now = noon
		v := decide(&c.facts, c.situation)
		got := []string{string(v.state)}
		if v.unfinishedJobs == 1 {
			got = append(got, "1 to go")
		}
		if v.restarted {
			got = append(got, "restarted")
		}
		if strings.Join(got, ", ") != c.want || v.unfinishedJobs > 1 || v.reason == "" && (!isWell(v.state) || v.assumed()) {
			t.Errorf("%s: got %+v, want %s", name, v, c.want)
		}
	}
}

func TestWhatIsFromBeforeAnOperationDoesNotAgreeWithItsRow(t *testing.T) {
	for name, c := range map[string]struct {
		facts
		status instance.Status
		want   bool
	}{
		"installed":                    {release(deployment(ready)), instance.Deployed, true},
		"the record has yet to show":   {facts{}, instance.Deployed, false},
		"the revision before":          {release(deployment(ready)).having(func(f *facts) { f.revision = 1 }), instance.Deployed, false},
		"the record is still pending":  {release(deployment(ready)).having(func(f *facts) { f.status = common.StatusPendingUpgrade }), instance.Deployed, false},
		"the workload has yet to show": {release(deployment(gone)), instance.Deployed, false},
		"a Job has yet to show":        {release(job(completed).having(func(w *workloadFacts) { w.assumed = true })), instance.Deployed, false},
		"a resume has yet to show":     {release(deployment(off)), instance.Deployed, false},
		"a stop has yet to show":       {release(deployment(ready)), instance.Stopped, false},
		"a failure has yet to show":    {release(deployment(ready)), instance.Failed, false},
		"a failure":                    {release(deployment(faulty)), instance.Failed, true},
		"uninstalled with Helm":        {facts{}, instance.Uninstalled, true},
	} {
		v := decide(&c.facts, situation{status: c.status, stopped: c.status == instance.Stopped})
		if got := agrees(v, &c.facts, instance.InstanceSummary{Status: c.status, Revision: 2}); got != c.want {
			t.Errorf("%s: got %v for %+v", name, got, v)
		}
	}
}
