package lifecycle

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// plain is a world that deploys manifests as they are given.
type plain struct{ world }

func newPlain(t *testing.T) plain { return plainOn(onSQLite(t)) }

func plainOn(w world) plain {
	w.platform.Publish(os.DirFS("testdata/objects"))
	return plain{w}
}

func (p plain) install(name, timeout string, manifests ...string) {
	p.t.Helper()
	p.Do("POST /instances", object{"name": name, "chart": "charts/objects", "timeout": timeout, "values": object{"objects": manifests}}).Want(http.StatusAccepted)
}

func plainPods(name, state, spec string) string {
	return fmt.Sprintf(`{metadata: {labels: {app: %s}, annotations: {sandbox.berth.sh/state: %s}}, spec: {terminationGracePeriodSeconds: 0, %s
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 1m, memory: 16Mi}, limits: {cpu: 1m, memory: 16Mi}}}]}}`, name, state, spec)
}

func plainDeployment(name, state, spec string) string {
	return fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s}\nspec: {%s selector: {matchLabels: {app: %[1]s}}, template: %[3]s}", name, spec, plainPods(name, state, ""))
}

// plainJob runs until the test ends its pod.
func plainJob(name, annotations, spec string) string {
	return fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata: {name: %s, annotations: {%s}}\nspec: {backoffLimit: 0, %s template: %s}", name, annotations, spec, plainPods(name, "running", "restartPolicy: Never,"))
}

func hookOf(events string, weight int, policy string) string {
	return fmt.Sprintf(`helm.sh/hook: "%s", helm.sh/hook-weight: "%d", helm.sh/hook-delete-policy: "%s"`, events, weight, policy)
}

// awaitParked waits until the instance's operation has no worker, and names what it waits for.
func (w world) awaitParked(name, awaited string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		progress, err := db.Column[string](w.server.DB.Row(w.t.Context(), `SELECT o.progress FROM operations o JOIN instances i ON i.id = o.instance WHERE i.name = $1 AND o.parked`, name))
		if err != nil || !strings.Contains(progress, awaited) {
			return fmt.Errorf("%s is not parked for %s: %q, %v; %s", name, awaited, progress, err != nil, w.Do("GET /instances/"+name, nil).Body)
		}
		return nil
	})
}

// ended waits for the end of the operation, whatever the instance's status is after it.
func (w world) ended(name string) (op instance.Operation) {
	w.t.Helper()
	w.Until(name, func(i instance.Instance) bool {
		op = i.Operation
		return !i.Busy()
	})
	return op
}

func (w world) awaitUninstalled(name string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		if answer := w.Do("GET /instances/"+name, nil); answer.Status != http.StatusNotFound {
			return fmt.Errorf("it is still there: %s", answer.Body)
		}
		return nil
	})
}

// endJob ends the running pod of a plainJob.
func (p plain) endJob(name string, phase corev1.PodPhase) {
	p.t.Helper()
	pods := p.platform.Cluster.Client.CoreV1().Pods(p.Name)
	sandboxtest.Eventually(p.t, func() error {
		found, err := pods.List(p.t.Context(), metav1.ListOptions{LabelSelector: "app=" + name, FieldSelector: "status.phase=Running"})
		if err != nil || len(found.Items) != 1 {
			return fmt.Errorf("Job %s has no running pod (%v)", name, err != nil)
		}
		_, err = pods.Patch(p.t.Context(), found.Items[0].Name, types.MergePatchType, fmt.Appendf(nil, `{"status": {"phase": %q}}`, phase), metav1.PatchOptions{}, "status")
		return err
	})
}

// jobs gives the UIDs of the namespace's Jobs, which must be those named.
func (p plain) jobs(want ...string) map[string]types.UID {
	p.t.Helper()
	found, err := p.platform.Cluster.Client.BatchV1().Jobs(p.Name).List(p.t.Context(), metav1.ListOptions{})
	if err != nil {
		p.t.Fatal(err)
	}
	var names []string
	uids := map[string]types.UID{}
	for _, job := range slices.DeleteFunc(found.Items, func(job batchv1.Job) bool { return job.DeletionTimestamp != nil }) {
		names, uids[job.Name] = append(names, job.Name), job.UID
	}
	if !slices.Equal(want, names) {
		p.t.Errorf("the Jobs are %v, want %v", names, want)
	}
	return uids
}

func (w world) wantFailure(name, cause string) instance.Operation {
	w.t.Helper()
	op := w.ended(name)
	if op.State != instance.Unsuccessful || !strings.Contains(op.Cause, cause) {
		w.t.Errorf("the operation on %s has %s with %q, want a failure with %q", name, op.State, op.Cause, cause)
	}
	return op
}
