package running

import (
	"slices"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helm "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/rehearse"
	"github.com/berth-sh/berth/internal/workload/kinds"
)

func TestAResumeCreatesNoJobThatMayHaveFinished(t *testing.T) {
	revision := &helm.Release{Version: 1, Info: &helm.Info{Status: common.StatusDeployed}, Manifest: `
{apiVersion: batch/v1, kind: Job, metadata: {name: job}}
---
{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: set}}
---
{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: own}}
---
{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: guest}, spec: {clusterSelector: {ray.io/cluster: shared}}}
---
{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: interactive}, spec: {submissionMode: InteractiveMode}}
---
{apiVersion: ray.io/v1, kind: RayService, metadata: {name: service}}
---
{apiVersion: v1, kind: Pod, metadata: {name: pod}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: cards}}`}
	var got []string
	for _, object := range rehearse.NewResumption(kinds.Shipped(), []*helm.Release{revision}, func(*unstructured.Unstructured) bool { return false }).Creatable() {
		got = append(got, object.GetName())
	}
	if want := []string{"cards", "guest", "interactive", "service", "pod"}; !slices.Equal(want, got) {
		t.Errorf("it creates %v, want %v", got, want)
	}
}

func TestAHookOfTheSameNameIsAnotherReleasesIfItWasMadeAtAnotherTime(t *testing.T) {
	const manifest = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}}`
	start := time.Now().Truncate(time.Second)
	ended, running := helm.HookExecution{StartedAt: start, CompletedAt: start.Add(5 * time.Second)}, helm.HookExecution{StartedAt: start}
	for _, c := range []struct {
		run   helm.HookExecution
		after time.Duration
		want  bool
	}{{ended, 0, true}, {running, time.Second, true}, {ended, 6 * time.Second, false}, {running, time.Hour, false}, {ended, -time.Hour, false}, {helm.HookExecution{}, 0, false}} {
		r, found := &Release{Revisions: []*helm.Release{{Hooks: []*helm.Hook{{Manifest: manifest, LastRun: c.run}}}}}, &inventory{}
		found.stated, found.runs = r.manifests()
		job := parse(manifest)[0]
		if job.SetCreationTimestamp(metav1.NewTime(start.Add(c.after))); found.belongs(job, "a") != c.want {
			t.Errorf("%+v does not hold", c)
		}
	}
}
