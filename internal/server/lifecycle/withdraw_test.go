package lifecycle

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/server/servertest"
)

func (s store) force(request string, values object) {
	s.t.Helper()
	s.Do(request, object{"name": "a", "chart": "charts/store", "values": values, "override": true}).Want(http.StatusAccepted)
}

func (s store) setQuota(cpu string) {
	s.t.Helper()
	s.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": cpu}}).Want(http.StatusOK)
}

func (w world) podUIDs() (uids []types.UID) {
	for _, pod := range w.livePods() {
		uids = append(uids, pod.UID)
	}
	slices.Sort(uids)
	return uids
}

func TestAFailedInstallLeavesNoPodThatStartsLater(t *testing.T) {
	s := store{onSQLite(t)}
	s.platform.Publish(os.DirFS("testdata/store"))
	s.force("POST /instances", extras(t, made{kind: "Deployment", name: "lost", pod: nowhere}, made{kind: "Pod", name: "lab", pod: nowhere},
		made{kind: "StatefulSet", name: "db", pod: nowhere}, made{kind: "Job", name: "large", cpu: "3"},
		made{kind: "Deployment", name: "crashing", spec: "replicas: 3", pod: twoAtMost("crashing"), state: "crash-loop"}))
	failed := s.Await("a", instance.Failed).Operation
	contains(t, failed.Cause, "Deployment crashing was scaled down to 2 pods", "Deployment lost was switched off", "Job large was switched off", "Pod lab was deleted", "StatefulSet db was switched off")
	// The diagnosis is from before, and the pods that crash keep their logs.
	same(t, true, slices.ContainsFunc(failed.Findings, func(f report.Finding) bool { return f.Object != nil && f.Object.Name == "lost" }))
	s.awaitPods("a crashing! crashing!")
	s.Do("GET /instances/a/diagnostics", nil).Want(http.StatusOK, "run/crash")
	same(t, int32(2), *s.deployment("crashing").Spec.Replicas)
	job, err := s.platform.Cluster.Client.BatchV1().Jobs(s.Name).Get(t.Context(), "large", metav1.GetOptions{})
	if err != nil || !*job.Spec.Suspend {
		t.Errorf("the Job that the quota refused is not suspended: %v", err)
	}

	s.upgradeTo(instance.Deployed, extras(t, made{kind: "Deployment", name: "lost"}, made{kind: "Deployment", name: "crashing", spec: "replicas: 3"}))
	s.awaitPods("a crashing crashing crashing lost")
}

func TestWhatServedBeforeAFailedUpgradeGoesOnServing(t *testing.T) {
	values := func(pod string, replicas string) object {
		return extras(t, made{kind: "Deployment", name: "web", spec: "replicas: 2", pod: pod}, made{kind: "Deployment", name: "single", spec: "strategy: {type: Recreate}", pod: pod},
			made{kind: "StatefulSet", name: "db", spec: "replicas: 2", pod: pod}, made{kind: "Deployment", name: "more", spec: "replicas: " + replicas, pod: twoAtMost("more")})
	}
	const serving = "a db db more single web web"
	s := newStore(t, values("", "1"))
	web := s.deployment("web").Spec.Template
	before := s.podUIDs()

	failing := values(nowhere, "3")
	failing["extra"] = append(failing["extra"].([]object), extras(t, made{kind: "Deployment", name: "added", pod: nowhere})["extra"].([]object)...)
	s.force("PUT /instances/a", failing)
	cause := s.cancelAt("a", "a added? db db? more more more? single? web web web?").Operation.Cause
	contains(t, cause, "Deployment added was switched off", "Deployment more was scaled down to 2 pods", "Deployment single was put back", "Deployment web was put back", "StatefulSet db was put back")
	s.awaitPods("a db db more more single web web")
	same(t, web, s.deployment("web").Spec.Template)
	// Only the two pods that the upgrade had ended are new, and the one that it added.
	same(t, 3, len(slices.DeleteFunc(s.podUIDs(), func(uid types.UID) bool { return slices.Contains(before, uid) })))

	// A resume brings back what ran, and not what could not.
	s.stop("a")
	s.resume("a")
	same(t, "a db db more more single web web", s.podsNow())

	s.upgradeTo(instance.Deployed, values("priorityClassName: ''", "1"))
	s.awaitPods(serving)
}

func TestAJobADaemonSetAndAnAutoscalerAreHeldAtThePodsThatHaveANode(t *testing.T) {
	agent := made{kind: "DaemonSet", name: "agent", pod: "nodeSelector: {kubernetes.io/hostname: node-1}"}
	scaled := made{kind: "Deployment", name: "scaled", pod: twoAtMost("scaled")}
	s := newStore(t, extras(t, agent, scaled))

	agent.cpu = "3"
	values := extras(t, agent, scaled, made{kind: "Job", name: "train", spec: "parallelism: 3", pod: twoAtMost("train")})
	values["extra"] = append(values["extra"].([]object), object{
		"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": object{"name": "scaled"},
		"spec": object{"minReplicas": 3, "maxReplicas": 5, "scaleTargetRef": object{"apiVersion": "apps/v1", "kind": "Deployment", "name": "scaled"}},
	})
	s.force("PUT /instances/a", values)
	cause := s.cancelAt("a", "a scaled scaled scaled? train train train?").Operation.Cause
	contains(t, cause, "DaemonSet agent was put back", "HorizontalPodAutoscaler scaled was held at 2 pods", "Job train was scaled down to 2 pods")
	s.awaitPods("a agent scaled scaled train train")
	scaler, err := s.platform.Cluster.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Name).Get(t.Context(), "scaled", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	same(t, [2]int32{2, 2}, [2]int32{*scaler.Spec.MinReplicas, scaler.Spec.MaxReplicas})
	s.Do("GET /instances/a/diagnostics", nil).Want(http.StatusOK, "run/revision-failed", "DaemonSet agent was put back")
}

func TestAnOperationThatBerthGaveUpLeavesNoPodThatStartsLater(t *testing.T) {
	w := onSQLite(t)
	w.Do("POST /instances", object{"name": "web", "chart": servertest.App, "values": object{"nodeSelector": object{"pool": "none"}}, "override": true}).Want(http.StatusAccepted)
	w.Until("web", func(i instance.Instance) bool { return strings.Contains(i.Operation.Progress, "web") })
	// The state in which an outage that outlasts the deadline leaves the database.
	for _, statement := range []string{`UPDATE operations SET state = 'failed', finished_at = created_at`, `UPDATE instances SET status = 'failed', revision = 1`} {
		if _, err := w.server.DB.Exec(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
	w.Do("POST /instances/web/rollback/preview", nil)
	w.awaitPods("")
	same(t, int32(0), *w.deployment("web").Spec.Replicas)
}

func TestARolloutThatTheQuotaHoldsUpIsPutBack(t *testing.T) {
	values := func(cpu string) object { return extras(t, made{kind: "Deployment", name: "web", cpu: cpu}) }
	s := newStore(t, values("1500m"))
	before := s.podUIDs()
	s.force("PUT /instances/a", values("1400m"))
	contains(t, s.Await("a", instance.Failed).Operation.Cause, "Deployment web was put back")
	same(t, before, s.podUIDs())
	same(t, "1500m", s.deployment("web").Spec.Template.Spec.Containers[0].Resources.Requests.Cpu().String())

	// Helm's own upgrade meets no conflict either.
	s.setQuota("4")
	s.helm("upgrade", "a", "testdata/store", "--reuse-values", "--set-json", "extra="+toJSON(t, values("1400m")["extra"]), "--wait")
	same(t, "1400m", s.deployment("web").Spec.Template.Spec.Containers[0].Resources.Requests.Cpu().String())
}

func TestAFailedHookOrResumeLeavesNoPodThatStartsLater(t *testing.T) {
	web := made{kind: "Deployment", name: "web", spec: "replicas: 2", cpu: "800m"}
	s := newStore(t, extras(t, web))
	hook := made{kind: "Job", name: "migrate", metadata: "annotations: {helm.sh/hook: pre-upgrade}", pod: nowhere}
	s.Do("PUT /instances/a", object{"values": extras(t, web, hook), "override": true, "timeout": "3s"}).Want(http.StatusAccepted)
	contains(t, s.Await("a", instance.Failed).Operation.Cause, "not finished after 3 seconds", "Job migrate was switched off")
	s.awaitPods("a web web")

	s.stop("a")
	s.setQuota("500m")
	s.Do("POST /instances/a/resume", nil).Want(refused, "quota/exceeded")
	s.Do("POST /instances/a/resume", object{"override": true}).Want(http.StatusAccepted)
	contains(t, s.Await("a", instance.Failed).Operation.Cause, "no room", "Deployment web was switched off")
	s.setQuota("2")
	s.resume("a")
	same(t, "a web web", s.podsNow())
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
