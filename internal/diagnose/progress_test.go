package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

func (r *rig) awaitProgress(wanted func(Progress) bool) (p Progress) {
	r.t.Helper()
	look := r.look()
	sandboxtest.Eventually(r.t, func() (err error) {
		if p, err = r.Progress(r.t.Context(), look); err == nil && !wanted(p) {
			err = fmt.Errorf("progress is %+v", p)
		}
		return err
	})
	return p
}

// nextSecond waits until timestamps, which count whole seconds, can tell before from after.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func TestProgressNamesTheCauseOfHopelessness(t *testing.T) {
	r := newRig(t)
	if p, err := r.Progress(t.Context(), Look{Goal: Goal{Revision: 1}}); err != nil || !p.Overtaken {
		t.Fatalf("without a record: %+v, %v", p, err)
	}
	must(t, r.install(pods{state: sandbox.OutOfMemory}.deployment()))
	p := r.awaitProgress(func(p Progress) bool { return p.Hopeless })
	if !strings.Contains(p.Text, "ran out of memory") || strings.Contains(p.Text, "loading weights") || !strings.Contains(asJSON(p.Findings), "log: loading weights") {
		t.Errorf("got %+v", p)
	}
}

func TestSlowPullEndsReady(t *testing.T) {
	r := newRig(t)
	must(t, r.install(pods{state: sandbox.Pulling}.of("StatefulSet", "db", 1)))
	r.awaitProgress(func(p Progress) bool { return p.Text == "pulling the image app:1" && !p.Ready })
	r.play("db-0", sandbox.Running)
	r.awaitProgress(func(p Progress) bool { return p.Ready })
}

func TestOldPodsDoNotDoomTheUpgradeThatMendsThem(t *testing.T) {
	r := newRig(t)
	must(t, r.install(pods{state: sandbox.ImagePullFailed}.deployment()))
	r.awaitHopeless(true)
	r.upgrade(pods{state: sandbox.Loading}.deployment())
	if d := r.await("unknown"); d.Revision != 2 || !strings.Contains(asJSON(d.Pods), "ImagePullBackOff") || r.hopeless() {
		t.Errorf("got %s", asJSON(d))
	}
}

func TestCrashesBeforeTheRevisionAreNoEvidence(t *testing.T) {
	r := newRig(t)
	must(t, r.install(pods{state: sandbox.CrashLoop}.of("Deployment", "web", 1)))
	r.awaitHopeless(true)
	nextSecond()
	r.upgrade(pods{state: sandbox.CrashLoop}.of("Deployment", "web", 1), "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: mended}")
	if r.await("fails run/crash-loop"); r.hopeless() {
		t.Error("hopeless before the container has run again")
	}
}

func TestRolloutBlockedByItsOwnOldPod(t *testing.T) {
	r := newRig(t)
	r.prepare(quotaOf("100m"))
	must(t, r.install(pods{container: tenthOfCPU}.of("Deployment", "web", 1)))
	r.await("runs")
	r.upgrade(pods{container: tenthOfCPU + ", args: [new]"}.of("Deployment", "web", 1))
	must(t, mentions(r.await("fails run/quota").Report, "let the old pods stop first"))
	r.awaitHopeless(true)

	r.prepare(quotaOf("200m"))
	r.awaitHopeless(false)
}

func TestAWorkloadThatIsRemovedEndsTheWait(t *testing.T) {
	r := newRig(t)
	must(t, r.install(pods{state: sandbox.Loading}.deployment()))
	r.awaitHopeless(false)
	must(t, r.cluster.Client.AppsV1().Deployments(r.namespace).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	var found report.Report
	found.Add(r.awaitProgress(func(p Progress) bool { return p.Hopeless }).Findings...)
	if got := fmt.Sprint(found.Verdict, " ", found.Findings[0].Code); got != "fails run/removed" {
		t.Errorf("got %s", got)
	}
}
