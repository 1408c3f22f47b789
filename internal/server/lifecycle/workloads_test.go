package lifecycle

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

// made is a workload for the store chart's extra. Its fields are YAML.
type made struct {
	kind, name string
	// metadata and spec are more entries of the object's, and pod of its pods' spec.
	metadata, spec, pod string
	cpu, state          string
}

// nowhere keeps a pod from every node.
const nowhere = "nodeSelector: {example.com/pool: none}"

// twoAtMost leaves room for two pods of a workload. A quota would not do: pods that are made at once can overshoot it.
func twoAtMost(name string) string {
	return `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-1, node-2]}]}]}},
		podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: ` + name + `}}}]}}`
}

func extras(t *testing.T, all ...made) object {
	t.Helper()
	var objects []object
	for _, m := range all {
		var parsed object
		if err := yaml.Unmarshal([]byte(m.manifest()), &parsed); err != nil {
			t.Fatalf("%s: %v", m.manifest(), err)
		}
		objects = append(objects, parsed)
	}
	return object{"extra": objects}
}

func (m made) manifest() string {
	entries := func(all ...string) string {
		return "{" + strings.Join(slices.DeleteFunc(all, func(entry string) bool { return entry == "" }), ", ") + "}"
	}
	if m.cpu == "" {
		m.cpu = "10m"
	}
	if m.state == "" {
		m.state = "running"
	}
	marks := fmt.Sprintf("labels: {app: %s}, annotations: {sandbox.berth.sh/state: %s}", m.name, m.state)
	pod := func(restart string) string {
		return entries("restartPolicy: "+restart, "terminationGracePeriodSeconds: 0", m.pod, `containers: [{name: main, image: "app:1", resources: {requests: {cpu: `+m.cpu+`}}}]`)
	}
	template := func(restart string) string {
		return "template: {metadata: {" + marks + "}, spec: " + pod(restart) + "}"
	}
	version, spec := "apps/v1", entries(m.spec, "selector: {matchLabels: {app: "+m.name+"}}", template("Always"))
	switch m.kind {
	case "Pod":
		version, spec, m.metadata = "v1", pod("Always"), marks
	case "Job":
		version, spec = "batch/v1", entries(m.spec, template("Never"))
	case "CronJob":
		version, spec = "batch/v1", entries(m.spec, `schedule: "0 0 29 2 *"`, "jobTemplate: {spec: {"+template("Never")+"}}")
	}
	return entries("apiVersion: "+version, "kind: "+m.kind, "metadata: "+entries("name: "+m.name, m.metadata), "spec: "+spec)
}

func (w world) livePods() (pods []corev1.Pod) {
	w.t.Helper()
	found, err := w.platform.Cluster.Client.CoreV1().Pods(w.Name).List(w.t.Context(), metav1.ListOptions{})
	if err != nil {
		w.t.Fatal(err)
	}
	return slices.DeleteFunc(found.Items, func(pod corev1.Pod) bool { return podutil.IsPodTerminal(&pod) })
}

// podsNow has a word for each pod that has not finished: its label app, with "?" if it has no node and "!" if it is not ready.
func (w world) podsNow() string {
	w.t.Helper()
	var words []string
	for _, pod := range w.livePods() {
		word := pod.Labels["app"]
		if pod.Spec.NodeName == "" {
			word += "?"
		} else if !podutil.IsPodReady(&pod) {
			word += "!"
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func (w world) awaitPods(want string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		if got := w.podsNow(); got != want {
			return fmt.Errorf("the pods are %q, want %q", got, want)
		}
		return nil
	})
}

// stop also wants every pod gone by the time that the instance is stopped.
func (w world) stop(name string) {
	w.t.Helper()
	w.Do("POST /instances/"+name+"/stop", nil).Want(http.StatusAccepted)
	same(w.t, "", w.Await(name, instance.Stopped).Operation.Warning)
	same(w.t, "", w.podsNow())
}

func (w world) resume(name string) instance.Instance {
	w.t.Helper()
	w.Do("POST /instances/"+name+"/resume", nil).Want(http.StatusAccepted)
	return w.Await(name, instance.Deployed)
}

// cancelAt gives up the running operation once the pods are as described.
func (w world) cancelAt(name, pods string) instance.Instance {
	w.t.Helper()
	w.awaitPods(pods)
	// The server may have given it up first.
	w.Do("POST /instances/"+name+"/cancel", nil)
	return w.Await(name, instance.Failed)
}

// scaleAs scales a Deployment as an autoscaler or kubectl does.
func (w world) scaleAs(manager, name string, replicas int) {
	w.t.Helper()
	patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)
	if err := w.platform.Cluster.Client.AppsV1().RESTClient().Patch(types.MergePatchType).Namespace(w.Name).Resource("deployments").Name(name).
		SubResource("scale").Param("fieldManager", manager).Body(patch).Do(w.t.Context()).Error(); err != nil {
		w.t.Fatal(err)
	}
}

// expandable is a StorageClass whose claims can grow.
func expandable(t *testing.T) string {
	cluster, name := sandboxtest.Shared(t), sandboxtest.Name("expandable")
	cluster.Apply(t, "", `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: `+name+`}, provisioner: sandbox.berth.sh/volumes, allowVolumeExpansion: true}`)
	t.Cleanup(func() {
		_ = cluster.Client.StorageV1().StorageClasses().Delete(context.Background(), name, metav1.DeleteOptions{})
	})
	return name
}

func (s store) growClaim(name string) {
	s.t.Helper()
	s.boundClaim(name)
	patch := []byte(`{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}`)
	if _, err := s.platform.Cluster.Client.CoreV1().PersistentVolumeClaims(s.Name).Patch(s.t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		s.t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}
