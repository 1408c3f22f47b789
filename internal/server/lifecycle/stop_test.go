package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/helmhistory"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/workload/stop"
)

const startsStopped = "upgrade/starts-stopped"

// everyKind states no count and no suspension but the StatefulSet's. With the chart's own Deployment, its pods are everyPod.
func everyKind(t *testing.T) object {
	return extras(t, made{kind: "StatefulSet", name: "db", spec: "replicas: 2"}, made{kind: "CronJob", name: "nightly"}, made{kind: "Pod", name: "lab"},
		made{kind: "DaemonSet", name: "agent", pod: "nodeSelector: {kubernetes.io/hostname: node-1}"})
}

const everyPod = "a agent db db lab"

// wantStarted wants no trace of a stop.
func (s store) wantStarted(pods string) {
	s.t.Helper()
	s.awaitPods(pods)
	cron, err := s.platform.Cluster.Client.BatchV1().CronJobs(s.Name).Get(s.t.Context(), "nightly", metav1.GetOptions{})
	if err != nil {
		s.t.Fatal(err)
	}
	same(s.t, false, *cron.Spec.Suspend)
	same(s.t, "", cron.Annotations[stop.Annotation]+s.deployment("a").Annotations[stop.Annotation])
}

func TestStopsAndResumesMakeNoRevision(t *testing.T) {
	s := newStore(t, everyKind(t))
	s.scaleAs("autoscaler", "a", 2)
	for range 5 {
		s.stop("a")
		s.Do("GET /instances/a/diagnostics", nil).Want(http.StatusOK, `"summary":"it is stopped"`).Without("run/")
		same(t, 1, s.resume("a").Revision)
		same(t, "a "+everyPod, s.podsNow())
	}
	s.wantStarted("a " + everyPod)
	s.wantHistory("a", "deployed")

	// The count is not Helm's again, so an upgrade leaves it alone. Its check still knows the values of the last revision.
	s.Do("POST /checks", object{"name": "a"}).Want(http.StatusOK, "values/dropped").Without(startsStopped)
	s.upgradeTo(instance.Deployed, everyKind(t))
	same(t, int32(2), *s.deployment("a").Spec.Replicas)
}

func TestAnyUpgradeOrRollbackStartsAStoppedInstance(t *testing.T) {
	s := newStore(t, everyKind(t))
	s.scaleAs("autoscaler", "a", 2)
	s.stop("a")
	s.helm("upgrade", "a", "testdata/store", "--reuse-values")
	s.wantStarted(everyPod)

	// What someone has scaled to zero starts too.
	s.scaleAs("kubectl", "a", 0)
	s.stop("a")
	s.helm("rollback", "a", "1")
	s.wantStarted(everyPod)

	s.stop("a")
	s.Do("POST /checks", object{"name": "a", "values": everyKind(t)}).Want(http.StatusOK, `"verdict":"runs"`, startsStopped, "this upgrade starts it", `"name":"agent"`)
	same(t, "", s.podsNow())
	s.upgradeTo(instance.Deployed, everyKind(t))
	s.wantStarted(everyPod)
	s.Do("POST /instances/a/resume", nil).Want(http.StatusConflict, "not stopped")

	s.stop("a")
	s.Do("POST /instances/a/rollback/preview", nil).Want(http.StatusOK, `"verdict":"runs"`, "this rollback starts it")
	s.Do("POST /instances/a/rollback", nil).Want(http.StatusAccepted, startsStopped)
	s.Await("a", instance.Deployed)
	s.wantStarted(everyPod)
}

func TestBerthStartsWhatAClientSideApplyLeavesStopped(t *testing.T) {
	s := store{onSQLite(t)}
	s.platform.Publish(os.DirFS("testdata/store"))
	s.helm("install", "a", "testdata/store", "--server-side=false", "--set-json", "extra="+toJSON(t, everyKind(t)["extra"]))
	s.Do("POST /instances/a/adopt", object{"chart": "charts/store"}).Want(http.StatusCreated)
	s.awaitPods(everyPod)

	// The check counts the pods of the Deployment and the DaemonSet, which Helm alone would leave stopped.
	s.stop("a")
	s.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": "45m"}}).Want(http.StatusOK)
	s.upgrade(everyKind(t)).Want(refused, "quota/exceeded")
	s.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": "2"}}).Want(http.StatusOK)
	s.upgradeTo(instance.Deployed, everyKind(t))
	s.wantStarted(everyPod)

	s.stop("a")
	s.helm("upgrade", "a", "testdata/store", "--reuse-values")
	s.awaitPods("db db lab")
	s.resume("a")
	s.wantStarted(everyPod)
}

func (w world) editRecord(name string, revision int, patch string) {
	w.t.Helper()
	if _, err := w.platform.Cluster.Client.CoreV1().Secrets(w.Name).Patch(w.t.Context(), helmhistory.RecordName(name, revision), types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
		w.t.Fatal(err)
	}
}

func (w world) record(name string, revision int) *corev1.Secret {
	w.t.Helper()
	record, err := w.platform.Cluster.Client.CoreV1().Secrets(w.Name).Get(w.t.Context(), helmhistory.RecordName(name, revision), metav1.GetOptions{})
	if err != nil {
		w.t.Fatal(err)
	}
	return record
}

func TestAStopWorksWhateverWasDoneBesideBerth(t *testing.T) {
	s := newStore(t, object{"claim": "data", "storageClass": expandable(t)})
	s.growClaim("a-data")
	s.stop("a")
	s.Do("POST /instances/a/stop", nil).Want(http.StatusConflict, "already stopped")
	s.scaleAs("kubectl", "a", 1)
	s.awaitPods("a")
	s.stop("a")
	var resumed instance.Instance
	s.Do("POST /instances/a/resume", object{"lifetime": "5h"}).Want(http.StatusAccepted, `"verdict":"runs"`).Into(&resumed)
	same(t, 5*time.Hour, time.Until(*resumed.ExpiresAt).Round(time.Hour))
	s.Await("a", instance.Deployed)
	same(t, "a", s.podsNow())
	same(t, "2Gi", s.claim("a-data").Spec.Resources.Requests.Storage().String())

	// Helm is killed while it waits for a workload that it has added. Expiry stops both, and leaves its revision alone.
	added := toJSON(t, extras(t, made{kind: "Deployment", name: "added", state: "loading"})["extra"])
	upgrade := exec.Command("helm", "upgrade", "a", "testdata/store", "--set-json", "extra="+added, "--set", "existingClaim=a-data", "--no-hooks", "--wait",
		"--kubeconfig", s.platform.Cluster.Kubeconfig(), "--namespace", s.Name)
	s.platform.Cluster.Apply(t, s.Name, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a-data, annotations: {helm.sh/resource-policy: keep}}}`)
	if err := upgrade.Start(); err != nil {
		t.Fatal(err)
	}
	s.awaitPods("a added!")
	_ = upgrade.Process.Kill()
	_ = upgrade.Wait()
	pending := s.record("a", 2)
	s.Do("POST /instances/a/extend", object{"lifetime": "1s"}).Want(http.StatusOK)
	s.Until("a", func(i instance.Instance) bool { return i.Status == instance.Stopped })
	same(t, "", s.podsNow())
	s.Do("POST /instances/a/resume", object{"lifetime": "1h"}).Want(http.StatusAccepted)
	s.Until("a", func(i instance.Instance) bool {
		return i.Operation.Kind == instance.Resume && i.Operation.State == instance.Succeeded
	})
	s.awaitPods("a added!")
	same(t, pending.ResourceVersion, s.record("a", 2).ResourceVersion)

	for revision := range 2 {
		s.editRecord("a", revision+1, `{"metadata": {"labels": {"status": "deployed"}}, "stringData": {"release": "rubbish"}}`)
	}
	s.stop("a")
	contains(t, s.resume("a").Operation.Warning, "cannot be read")
	s.awaitPods("a added!")
}

func TestAStopWorksOnWhatHasFailed(t *testing.T) {
	s := newStore(t, nil)
	broken := extras(t, made{kind: "Deployment", name: "late", state: "image-pull-failed", spec: "progressDeadlineSeconds: 1"},
		made{kind: "StatefulSet", name: "db", spec: "replicas: 2"}, made{kind: "Job", name: "train"})
	s.upgrade(broken).Want(http.StatusAccepted)
	s.cancelAt("a", "a db db late! train")
	// Its controller would never scale a StatefulSet with two such pods down.
	for _, name := range []string{"db-0", "db-1"} {
		s.platform.Cluster.Apply(t, s.Name, `{apiVersion: v1, kind: Pod, metadata: {name: `+name+`, annotations: {sandbox.berth.sh/state: crash-loop}}}`)
	}
	s.awaitPods("a db! db! late! train")
	sandboxtest.Eventually(t, func() error {
		if text := fmt.Sprint(s.deployment("late").Status.Conditions); !strings.Contains(text, "ProgressDeadlineExceeded") {
			return errors.New(text)
		}
		return nil
	})
	s.stop("a")
	s.Do("GET /instances/a/diagnostics", nil).Want(http.StatusOK, `"summary":"it is stopped"`).Without(`"severity":"error"`)
	s.Do("POST /instances/a/resume", nil).Want(http.StatusAccepted)
	s.cancelAt("a", "a db db late! train")
	s.wantHistory("a", "deployed", "failed")
	s.Uninstall("a")

	s.Install("first", object{"hookState": "running"}).Want(http.StatusAccepted)
	sandboxtest.Eventually(t, func() error {
		if pods := s.livePods(); !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Labels["job-name"] == "first-prepare" && pod.Spec.NodeName != "" }) {
			return errors.New("the hook does not run yet")
		}
		return nil
	})
	s.Do("POST /instances/first/cancel", nil).Want(http.StatusAccepted)
	s.Await("first", instance.Failed)
	same(t, 1, len(s.livePods()))
	s.stop("first")
	same(t, 0, len(s.livePods()))
	s.Do("POST /instances/first/resume", nil).Want(http.StatusConflict, "nothing to resume")
	s.upgraded("first", object{"hookState": "done"}, instance.Deployed)
}

func TestOneObjectThatRefusesKeepsNoOtherRunning(t *testing.T) {
	s := newStore(t, everyKind(t))
	policy := func(expression string) {
		s.platform.Cluster.Apply(t, "", fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %s}, spec: {
			matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [statefulsets]}]},
			validations: [{expression: %q, message: the database must run}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s}, spec: {policyName: %[1]s, validationActions: [Deny]}}`, s.Name, expression))
		sandboxtest.Eventually(t, func() error {
			_, err := s.platform.Cluster.Client.AppsV1().StatefulSets(s.Name).Patch(t.Context(), "db", types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
			if (err == nil) != (expression == "true") {
				return fmt.Errorf("the policy is not in force yet: %w", err)
			}
			return nil
		})
	}
	t.Cleanup(func() {
		admission := s.platform.Cluster.Client.AdmissionregistrationV1()
		_ = admission.ValidatingAdmissionPolicyBindings().Delete(context.Background(), s.Name, metav1.DeleteOptions{})
		_ = admission.ValidatingAdmissionPolicies().Delete(context.Background(), s.Name, metav1.DeleteOptions{})
	})
	failToStop := func() {
		s.Do("POST /instances/a/stop", nil).Want(http.StatusAccepted)
		contains(t, s.Await("a", instance.Failed).Operation.Cause, "could not stop StatefulSet db", "the database must run")
		same(t, "db db", s.podsNow())
	}
	policy("object.spec.replicas > 0")
	failToStop()
	s.resume("a")
	s.wantStarted(everyPod)

	failToStop()
	policy("true")
	s.stop("a")
	s.resume("a")
	s.wantStarted(everyPod)
}

func TestAStopAfterHelmUninstallChangesNothing(t *testing.T) {
	w := onSQLite(t)
	for name, flag := range map[string]string{"purged": "--no-hooks", "kept": "--keep-history"} {
		w.deployed(name, nil)
		w.helm("uninstall", name, flag)
		w.Do("POST /instances/"+name+"/stop", nil).Want(http.StatusConflict, "uninstalled beside Berth")
		w.Do("POST /instances/"+name+"/resume", nil).Want(http.StatusConflict, "uninstalled beside Berth")
		w.Do("GET /instances/"+name+"/history", nil).Want(http.StatusOK, `"revision":1`, `"kind":"install"`)
		w.Do("GET /instances/"+name, nil).Want(http.StatusOK, `"revision":1`, `"kind":"install"`)
	}
}

// Berth used to stop an instance with a revision, which failed if a claim had grown.
func TestAnInstanceThatWasStoppedWithARevisionResumes(t *testing.T) {
	for _, status := range []instance.Status{instance.Stopped, instance.Failed} {
		t.Run(string(status), func(t *testing.T) {
			s := newStore(t, object{"claim": "data", "set": "db", "storageClass": expandable(t)})
			if status == instance.Failed {
				s.growClaim("a-data")
			}
			s.stopWithRevision(status)
			s.growClaim("a-data")
			s.awaitPods("")
			if status == instance.Stopped {
				s.Do("POST /instances/a/stop", nil).Want(http.StatusConflict, "already stopped")
				s.Do("GET /instances/a/diagnostics", nil).Want(http.StatusOK, `"summary":"it is stopped"`)
			} else {
				s.stop("a")
			}
			same(t, 3, s.resume("a").Revision)
			same(t, 2, len(s.livePods()))
			s.wantVolumes("a-data in-use", "data-a-db-0 in-use")
			s.stop("a")
			same(t, 3, s.resume("a").Revision)
			same(t, 2, len(s.livePods()))
		})
	}
}

// stopWithRevision leaves on the cluster and in the database what such a stop left.
func (s store) stopWithRevision(status instance.Status) {
	s.t.Helper()
	chart := s.t.TempDir()
	manifest := strings.Replace(string(s.helm("get", "manifest", "a")), "  strategy:", "  replicas: 0\n  strategy:", 1)
	if err := os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":              {Data: []byte("{apiVersion: v2, name: store, version: 1.0.0}")},
		"templates/manifest.yaml": {Data: []byte(strings.Replace(manifest, "replicas: 1", "replicas: 0", 1))},
	}); err != nil {
		s.t.Fatal(err)
	}
	output, err := exec.Command("helm", "upgrade", "a", chart, "--reuse-values", "--force-conflicts", "--description", "Stopped", "--kubeconfig", s.platform.Cluster.Kubeconfig(), "--namespace", s.Name).CombinedOutput()
	if (err != nil) != (status == instance.Failed) {
		s.t.Fatalf("helm upgrade: %v: %s", err, output)
	}
	s.Do("POST /instances/a/rollback/preview", nil)
	id, err := db.Column[string](s.server.DB.Row(s.t.Context(), `SELECT id FROM operations WHERE revision = 2`))
	if err != nil {
		s.t.Fatal(err)
	}
	s.editRecord("a", 2, fmt.Sprintf(`{"metadata": {"labels": {"berth.sh/operation": %q, "berth.sh/revision": "2"}}}`, id))
	_, err = s.server.DB.Exec(s.t.Context(), `UPDATE operations SET kind = 'stop', actor = 'admin', from_revision = 1 WHERE revision = 2`)
	if err == nil {
		_, err = s.server.DB.Exec(s.t.Context(), `UPDATE instances SET status = $1, resume_to = 1`, status)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}
