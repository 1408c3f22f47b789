package ray

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/workload"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestWhatAStopDoesToARayJob(t *testing.T) {
	const borrowing = "spec: {clusterSelector: {ray.io/cluster: shared}}, "
	for fields, want := range map[string]struct{ deleted, left bool }{
		"status: {jobDeploymentStatus: Running}":              {},
		"status: {jobDeploymentStatus: Complete}":             {},
		"status: {jobDeploymentStatus: Waiting}":              {deleted: true},
		borrowing + "status: {jobDeploymentStatus: Running}":  {deleted: true},
		borrowing + "status: {jobDeploymentStatus: Complete}": {left: true},
		borrowing + "status: {jobDeploymentStatus: Failed}":   {left: true},
	} {
		job := decode[unstructured.Unstructured](t, "{kind: RayJob, "+fields+"}")
		if Job.IgnoresStop(job) != want.deleted || Job.Spent(job) != want.left {
			t.Errorf("%s: want %+v", fields, want)
		}
	}
}

func TestARayServiceIsDoneOnceItsLatestApplicationsRun(t *testing.T) {
	live := workload.Live{Objects: map[schema.GroupKind][]metav1.Object{
		Cluster.GroupKind(): {decode[unstructured.Unstructured](t, `{kind: RayCluster, metadata: {uid: cluster, ownerReferences: [{uid: service, controller: true}]}}`)},
		workload.PodKind: {decode[corev1.Pod](t, `{metadata: {labels: {ray.io/node-type: head}, ownerReferences: [{uid: cluster, controller: true}]},
  status: {conditions: [{type: Ready, status: "True"}]}}`)},
	}}
	const (
		serving = `activeServiceStatus: {applicationStatuses: {chat: {status: RUNNING}}}`
		ready   = `conditions: [{type: Ready, status: "True"}], ` + serving
	)
	for status, want := range map[string]bool{
		"observedGeneration: 2, " + ready:   true,
		"observedGeneration: 1, " + ready:   false,
		"observedGeneration: 1, " + serving: true,
		"observedGeneration: 2":             false,
		"observedGeneration: 2, pendingServiceStatus: {rayClusterName: next}, " + ready: false,
	} {
		service := decode[unstructured.Unstructured](t, `{kind: RayService, metadata: {uid: service, generation: 2}, spec: {serveConfigV2: "applications: [{name: chat}]"}, status: {`+status+`}}`)
		if got := Service.Status(service, live); got.Done != want || got.Failure != "" {
			t.Errorf("%s: got %+v", status, got)
		}
	}
}
