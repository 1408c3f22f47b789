package diagnose

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

func TestACustomResourceIsAwaitedByItsConditions(t *testing.T) {
	r := newRig(t)
	group := sandboxtest.Name("certs") + ".example.com"
	r.cluster.Define(t, "Certificate."+group)
	certificate := func(condition string) string {
		return fmt.Sprintf("apiVersion: %s/v1\nkind: Certificate\nmetadata: {name: tls}\nstatus: {conditions: [{%s}]}", group, condition)
	}
	balancer := strings.Replace(serviceTo("web", "http"), "spec: {", "spec: {type: LoadBalancer, ", 1)
	must(t, r.install(pods{}.deployment(), balancer, certificate(`type: Ready, status: "False", message: being issued`)))
	if p := r.awaitProgress(func(p Progress) bool { return p.Text == "waiting for Certificate tls: being issued" }); p.Ready || p.Again > longestPause || r.hopeless() {
		t.Errorf("got %+v", p)
	}
	r.prepare(certificate(`type: Stalled, status: "True", message: no such issuer`))
	if p := r.after(r.look(), time.Minute); !p.Hopeless || !strings.Contains(p.Text, "no such issuer") {
		t.Errorf("got %+v", p)
	}
	r.prepare(certificate(`type: Ready, status: "True"`))
	r.awaitProgress(func(p Progress) bool { return p.Ready })

	must(t, r.client.CoreV1().Services(r.namespace).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	r.awaitProgress(func(p Progress) bool { return p.Hopeless && p.Text == "Service web was removed outside Berth" })
}

func TestAClaimIsAwaitedThoughTheWorkloadsAreReady(t *testing.T) {
	r := newRig(t)
	must(t, r.install(pods{}.deployment(), claimOf("fast")))
	r.awaitProgress(func(p Progress) bool { return p.Hopeless && strings.Contains(p.Text, "the claim data has no volume") })
}

func TestOnlyAJobThatRunsWellOutlastsTheTimeout(t *testing.T) {
	for state, well := range map[sandbox.State]bool{sandbox.Running: true, sandbox.Pulling: false, sandbox.ImagePullFailed: false} {
		t.Run(string(state), func(t *testing.T) {
			r := newRig(t)
			must(t, r.install(pods{}.deployment(), pods{state: state}.job("")))
			sandboxtest.Eventually(t, func() error {
				look := r.look()
				early := r.after(look, 0)
				look.Overdue = true
				late := r.after(look, 0)
				if early.Ready || late.Ready != well || (late.Unfinished == "Job migrate") != well || !well && !strings.Contains(late.Text, "image app:1") {
					return fmt.Errorf("got %+v, and then %+v", early, late)
				}
				return nil
			})
		})
	}
}

func TestALoadingModelIsLeftToTheWatches(t *testing.T) {
	r := newRig(t)
	r.prepare(pods{state: sandbox.CrashLoop}.of("Deployment", "neighbour", 3))
	must(t, r.install(pods{state: sandbox.Loading}.deployment()))
	r.awaitProgress(func(p Progress) bool { return p.Again == watchedPause && strings.Contains(p.Text, "not ready yet") })

	look := r.look()
	awaited, err := r.revisionOf(t.Context(), look.Goal)
	must(t, err)
	g := &glance{Look: look, release: r.Release}
	must(t, g.observe(t.Context(), awaited))
	if len(g.owners) != 4 || len(g.events) > 0 {
		t.Errorf("it read %d objects and %d events for a Deployment, its ReplicaSet and two pods", len(g.owners), len(g.events))
	}
}

func TestLooksShareOnlyListsThatAreNewerThanThey(t *testing.T) {
	var (
		lists Lists
		calls atomic.Int32
		looks sync.WaitGroup
	)
	get := func(began time.Time, namespace string) int32 {
		g := &glance{Look: Look{Lists: &lists}, release: &Release{config: &rest.Config{}}, began: began}
		got, err := shared(g, namespace, "Pod", fresh, func(context.Context, metav1.ListOptions) (int32, error) { return calls.Add(1), nil })(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Error(err)
		}
		return got
	}
	began := time.Now().Add(-time.Millisecond)
	for range 100 {
		looks.Go(func() { get(began, "a") })
	}
	looks.Wait()
	if together, other, later := calls.Load(), get(began, "b"), get(time.Now(), "a"); together != 1 || other != 2 || later != 3 {
		t.Errorf("got the lists %d, %d and %d", together, other, later)
	}
}

func TestAGoalIsTheSameOnceStored(t *testing.T) {
	goal := Goal{Revision: 2, Since: time.Now(), Hook: &report.Object{Kind: "Job", Name: "migrate"}}
	var stored Goal
	must(t, json.Unmarshal([]byte(asJSON(goal)), &stored))
	after := goal
	after.Applied = true
	if !stored.Same(goal) || stored.Same(after) || stored.Same(Goal{Revision: 2, Since: goal.Since}) {
		t.Errorf("%+v was stored as %+v", goal, stored)
	}
}
