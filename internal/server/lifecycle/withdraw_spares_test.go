package lifecycle

import (
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/workload/stop"
)

// letSecondEnd makes the present pods older than the next operation: the cluster keeps their times in whole seconds.
func letSecondEnd() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func TestAFailedUpgradeSparesAnAutoscalersPodsAndWhatItDidNotChange(t *testing.T) {
	drained := made{kind: "Deployment", name: "drained", pod: twoAtMost("drained")}
	s := newStore(t, extras(t, drained, made{kind: "Deployment", name: "web"}))
	s.scaleAs("autoscaler", "drained", 3)
	s.scaleAs("autoscaler", "web", 3)
	s.awaitPods("a drained drained drained? web web web")
	letSecondEnd()

	s.force("PUT /instances/a", extras(t, drained, made{kind: "Deployment", name: "web", spec: "replicas: 3", pod: nowhere}))
	cause := s.cancelAt("a", "a drained drained drained? web web web web?").Operation.Cause
	contains(t, cause, "later, Deployment web was put back")
	s.awaitPods("a drained drained drained? web web web")
	same(t, [2]int32{3, 3}, [2]int32{*s.deployment("drained").Spec.Replicas, *s.deployment("web").Spec.Replicas})
}

func TestAFailedResumeSparesWhatStillRan(t *testing.T) {
	s := newStore(t, extras(t, made{kind: "StatefulSet", name: "db", spec: "replicas: 2, podManagementPolicy: Parallel"}))
	s.stop("a")
	// Someone starts the StatefulSet, and the quota then refuses its first pod's replacement.
	if _, err := s.platform.Cluster.Client.AppsV1().StatefulSets(s.Name).Patch(t.Context(), "db", types.MergePatchType, []byte(`{"spec": {"replicas": 2}}`), metav1.PatchOptions{}); err != nil {
		t.Fatal(err)
	}
	s.awaitPods("db db")
	s.setQuota("10m")
	if err := s.platform.Cluster.Client.CoreV1().Pods(s.Name).Delete(t.Context(), "db-0", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	s.awaitPods("db")
	letSecondEnd()
	s.Do("POST /instances/a/resume", object{"override": true, "timeout": "3s"}).Want(http.StatusAccepted)
	contains(t, s.Await("a", instance.Failed).Operation.Cause, "Deployment a was switched off")
	same(t, "db", s.podsNow())
}

func TestAResumeRunsNoFinishedPodAgainAndEndsAnInterruptedChange(t *testing.T) {
	values := extras(t, made{kind: "Pod", name: "lab"}, made{kind: "Deployment", name: "web", spec: "replicas: 1"})
	s := newStore(t, values)
	pods := s.platform.Cluster.Client.CoreV1().Pods(s.Name)
	s.platform.Cluster.Apply(t, s.Name, `{apiVersion: v1, kind: Pod, metadata: {name: lab, annotations: {sandbox.berth.sh/state: failed}}}`)
	s.awaitPods("a web")
	ended, err := pods.Get(t.Context(), "lab", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	s.stop("a")

	// What a worker leaves that is killed after it has put a count back.
	patch := []byte(`{"metadata": {"annotations": {"berth.sh/stopped": null}}, "spec": {"replicas": 1}}`)
	if _, err := s.platform.Cluster.Client.AppsV1().Deployments(s.Name).Patch(t.Context(), "web", types.MergePatchType, patch, metav1.PatchOptions{FieldManager: stop.Manager}); err != nil {
		t.Fatal(err)
	}
	s.resume("a")
	same(t, "a web", s.podsNow())
	if after, err := pods.Get(t.Context(), "lab", metav1.GetOptions{}); err != nil || after.UID != ended.UID {
		t.Errorf("the pod that had ended is not the same: %v", err)
	}
	s.upgradeTo(instance.Deployed, extras(t, made{kind: "Deployment", name: "web", spec: "replicas: 2"}))
}
