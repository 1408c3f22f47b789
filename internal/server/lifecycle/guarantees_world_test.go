package lifecycle

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/server/servertest"
)

// sharer is a workspace on a sandbox with Kueue, whose quota is all eight GPUs.
type sharer struct{ plain }

func guaranteeOf(gpus int) object {
	return object{"quota": object{"requests.cpu": "2", "requests.nvidia.com/gpu": "8"}, "guaranteed": object{"nvidia.com/gpu": fmt.Sprint(gpus)}}
}

func (p plain) sharer() sharer {
	p.Workspace = p.platform.Workspace(guaranteeOf(0)["quota"].(object))
	return sharer{p}
}

func (s sharer) guarantee(gpus int) servertest.Response {
	s.t.Helper()
	return s.Do("PUT /bindings/sandbox", guaranteeOf(gpus))
}

func cardPods(name string, gpus int, spec string) string {
	return fmt.Sprintf(`{metadata: {labels: {app: %s}, annotations: {sandbox.berth.sh/state: running}}, spec: {terminationGracePeriodSeconds: 0, %s
  containers: [{name: main, image: "example.com/app:1", resources: {limits: {cpu: 1m, memory: 16Mi, nvidia.com/gpu: %d}}}]}}`, name, spec, gpus)
}

// cardServer is a Deployment or a StatefulSet.
func cardServer(kind, name string, replicas, gpus int) string {
	return fmt.Sprintf("apiVersion: apps/v1\nkind: %s\nmetadata: {name: %s}\nspec: {replicas: %d, selector: {matchLabels: {app: %[2]s}}, template: %[4]s}", kind, name, replicas, cardPods(name, gpus, ""))
}

func cardJob(name string, gpus int) string {
	return fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata: {name: %s}\nspec: {suspend: false, backoffLimit: 0, template: %s}", name, cardPods(name, gpus, "restartPolicy: Never,"))
}

// cardGroup has a leader and a worker.
func cardGroup(name string, gpus int) string {
	return fmt.Sprintf("apiVersion: leaderworkerset.x-k8s.io/v1\nkind: LeaderWorkerSet\nmetadata: {name: %s}\nspec: {leaderWorkerTemplate: {size: 2, workerTemplate: %s}}", name, cardPods(name, gpus, ""))
}

func (s sharer) upgrade(name string, manifests ...string) {
	s.t.Helper()
	s.upgraded(name, object{"objects": manifests}, instance.Deployed)
}

func (s sharer) kueue(resource string) dynamic.NamespaceableResourceInterface {
	return s.platform.Cluster.Dynamic.Resource(schema.GroupVersionResource{Group: "kueue.x-k8s.io", Version: "v1beta2", Resource: resource})
}

// quotaIn is the nominal quota of GPUs of a Cohort or a ClusterQueue, with any borrowing limit and use, as in "4+4 uses 2".
func (s sharer) quotaIn(resource, name string) string {
	found, err := s.kueue(resource).Get(s.t.Context(), name, metav1.GetOptions{})
	if err != nil {
		return err.Error()
	}
	first := func(value any, path ...string) map[string]any {
		for _, key := range path {
			parent, _ := value.(map[string]any)
			if list, _ := parent[key].([]any); len(list) > 0 {
				value = list[0]
			}
		}
		entry, _ := value.(map[string]any)
		return entry
	}
	quota := first(found.Object["spec"], "resourceGroups", "flavors", "resources")
	if resource == "cohorts" {
		return fmt.Sprint(quota["nominalQuota"])
	}
	var used any
	uses, _, _ := unstructured.NestedSlice(first(found.Object["status"], "flavorsReservation"), "resources")
	for _, use := range uses {
		if use := use.(map[string]any); use["name"] == "nvidia.com/gpu" {
			used = use["total"]
		}
	}
	return fmt.Sprintf("%v+%v uses %v", quota["nominalQuota"], quota["borrowingLimit"], used)
}

// awaitQuotas waits for the Cohort's own quota and those of some workspaces, joined by commas.
func (s sharer) awaitQuotas(want string, others ...sharer) {
	s.t.Helper()
	sandboxtest.Eventually(s.t, func() error {
		quotas := []string{s.quotaIn("cohorts", "berth")}
		for _, member := range append([]sharer{s}, others...) {
			quotas = append(quotas, s.quotaIn("clusterqueues", "berth-"+member.Name))
		}
		if got := strings.Join(quotas, ", "); got != want {
			return fmt.Errorf("the quotas are %q, want %q: %s", got, want, s.Do("GET /bindings/sandbox", nil).Want(http.StatusOK).Body)
		}
		return nil
	})
}

// queuesLeft names Kueue's objects, but for Workloads.
func (s sharer) queuesLeft() (names []string) {
	for _, resource := range []string{"localqueues", "clusterqueues", "cohorts", "resourceflavors"} {
		found, err := s.kueue(resource).List(s.t.Context(), metav1.ListOptions{})
		s.must(err)
		for _, item := range found.Items {
			names = append(names, resource+"/"+item.GetName())
		}
	}
	return names
}

func (s sharer) podOf(app string) corev1.Pod {
	s.t.Helper()
	pods := s.livePods()
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Labels["app"] == app })
	if i < 0 {
		s.t.Fatalf("%s has no pod", app)
	}
	return pods[i]
}

func (s sharer) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
