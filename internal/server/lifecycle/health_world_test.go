package lifecycle

import (
	"fmt"
	"net/http"
	"strings"
	"testing/fstest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-sh/berth/internal/db"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// statedChart applies the manifest that its values state.
var statedChart = fstest.MapFS{
	"Chart.yaml":         {Data: []byte("{apiVersion: v2, name: stated, version: 1.0.0}")},
	"templates/all.yaml": {Data: []byte("{{ .Values.manifest }}")},
}

// installStated returns the answer that accepted the install.
func (w world) installStated(name string, documents ...string) (accepted instance.Instance) {
	w.t.Helper()
	w.platform.Publish(statedChart)
	values := object{"manifest": strings.Join(documents, "\n---\n")}
	w.Do("POST /instances", object{"name": name, "chart": "charts/stated", "values": values}).Want(http.StatusAccepted).Into(&accepted)
	return accepted
}

// statedPods is a workload whose pods are in one of the sandbox's states.
func statedPods(kind, name, state, spec string) string {
	version, restart, annotations := "apps/v1", "Always", "{sandbox.berth.sh/state: "+state+"}"
	if kind == "Job" {
		version, restart = "batch/v1", "Never"
	} else {
		spec = "selector: {matchLabels: {app: " + name + "}}, " + spec
	}
	if state == "" {
		annotations = "{}"
	}
	return fmt.Sprintf(`apiVersion: %s
kind: %s
metadata: {name: %s}
spec: {template: {metadata: {labels: {app: %[3]s}, annotations: %s}, spec: {restartPolicy: %s, terminationGracePeriodSeconds: 0,
  containers: [{name: main, image: "example.com/app:1", resources: {requests: {cpu: 100m}}}]}}, %s}`, version, kind, name, annotations, restart, spec)
}

func healthLine(h instance.Health) string {
	return strings.TrimSuffix(fmt.Sprintf("%s %d/%d: %s", h.State, h.Ready, h.Pods, h.Reason), ": ")
}

// listedHealth is that of the list, which must be fresh or say that it is not.
func listedHealth(w servertest.Workspace, name string) instance.Health {
	w.T.Helper()
	var list db.List[instance.InstanceSummary]
	asked := time.Now()
	w.Do("GET /instances?search="+name, nil).Want(http.StatusOK).Into(&list)
	h := list.Items[0].Health
	if h.Stale && h.State != instance.Unknown || !h.Stale && asked.Sub(h.CheckedAt) > 10*time.Second {
		w.T.Fatalf("%s is %+v", name, h)
	}
	return h
}

// awaitHealth waits for a health whose line begins with want.
func awaitHealth(w servertest.Workspace, name, want string) {
	w.T.Helper()
	sandboxtest.Eventually(w.T, func() error {
		if got := healthLine(listedHealth(w, name)); !strings.HasPrefix(got, want) {
			return fmt.Errorf("%s is %q, want %q", name, got, want)
		}
		return nil
	})
}

// mergeBeside patches an object of the workspace behind Berth's back. An empty patch deletes it.
func (w world) mergeBeside(resource, name, patch string) {
	w.t.Helper()
	client := w.platform.Cluster.Dynamic.Resource(schema.ParseGroupResource(resource).WithVersion("v1")).Namespace(w.Name)
	var err error
	if patch == "" {
		err = client.Delete(w.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	} else {
		_, err = client.Patch(w.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

// putPodsIn gives a workload's pods one of the sandbox's states. With none, they succeed.
func (w world) putPodsIn(app, state string) {
	w.t.Helper()
	client, patch, subresource := w.platform.Cluster.Client.CoreV1().Pods(w.Name), `{"metadata": {"annotations": {"sandbox.berth.sh/state": "`+state+`"}}}`, []string{}
	if state == "" {
		patch, subresource = `{"status": {"phase": "Succeeded"}}`, []string{"status"}
	}
	sandboxtest.Eventually(w.t, func() error {
		pods, err := client.List(w.t.Context(), metav1.ListOptions{LabelSelector: "app=" + app})
		if err != nil || len(pods.Items) == 0 {
			return fmt.Errorf("%s has no pod: %w", app, err)
		}
		for _, pod := range pods.Items {
			if _, err := client.Patch(w.t.Context(), pod.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...); err != nil {
				return err
			}
		}
		return nil
	})
}
