package lifecycle

import (
	"context"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
)

const poolDescription = `
versions: [v1]
kind: Pool
plural: pools
podSets: [{podSpec: spec}]
suspend: {path: "metadata.annotations[example.com/stop]", value: "true"}
ready: [{path: status.phase, value: Up}]
`

// operatePools gives the Pool "pool" one pod, unless it is stopped. What fails is tried again.
func (w world) operatePools(group string) {
	pods := w.platform.Cluster.Client.CoreV1().Pods(w.Name)
	pools := dynamic.NewForConfigOrDie(w.platform.Cluster.Config).Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: "pools"}).Namespace(w.Name)
	reconcile := func(ctx context.Context) {
		pool, err := pools.Get(ctx, "pool", metav1.GetOptions{})
		if err != nil {
			return
		}
		if pool.GetAnnotations()["example.com/stop"] == "true" {
			_ = pods.Delete(ctx, "pool", metav1.DeleteOptions{})
			return
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: "pool", Annotations: map[string]string{"sandbox.berth.sh/state": "running"},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pool, pool.GroupVersionKind())},
		}}
		spec, _, _ := unstructured.NestedMap(pool.Object, "spec")
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &pod.Spec)
		if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); err == nil || pool.Object["status"] == nil {
			_, _ = pools.Patch(ctx, "pool", types.MergePatchType, []byte(`{"status": {"phase": "Up"}}`), metav1.PatchOptions{})
		}
	}
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(w.t.Context(), reconcile, 500*time.Millisecond) })
	w.t.Cleanup(running.Wait)
}

func TestADescribedKindIsCheckedDeployedStoppedAndResumed(t *testing.T) {
	s, group := store{onSQLite(t)}, sandboxtest.Name("described")+".example.com"
	s.platform.Publish(os.DirFS("testdata/store"))
	s.platform.Cluster.Define(t, "Pool."+group)
	s.operatePools(group)
	pool := func(cpu int) object {
		container := object{"name": "main", "image": "example.com/app:1", "resources": object{"requests": object{"cpu": cpu}}}
		return object{"extra": []object{{"apiVersion": group + "/v1", "kind": "Pool", "metadata": object{"name": "pool"}, "spec": object{"containers": []object{container}}}}}
	}
	wantPods := func(want int) {
		t.Helper()
		pods, err := s.platform.Cluster.Client.CoreV1().Pods(s.Name).List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=pool"})
		if err != nil || len(pods.Items) != want {
			t.Fatalf("the Pool has %d pods, want %d: %v", len(pods.Items), want, err)
		}
	}

	s.replica().Client.Do("POST /kinds", object{"yaml": "group: " + group + poolDescription}).Want(http.StatusCreated)
	s.install("a", pool(1)).Want(http.StatusUnprocessableEntity, "access/forbidden")
	s.Do("PUT /bindings/sandbox", object{"quota": object{"requests.cpu": "2"}, "grants": object{"kinds": []string{"pools." + group}}}).Want(http.StatusOK)
	s.install("a", pool(3)).Want(http.StatusUnprocessableEntity, "quota/exceeded", "spec.containers[0].resources.requests[cpu]", `"fix"`)
	s.install("a", pool(1)).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	wantPods(1)
	s.Do("GET /instances/a/diagnostics", nil).Want(http.StatusOK, `"kind":"Pool"`, `"name":"pool"`)
	s.Do("GET /instances/a/logs?pod=pool", nil).Want(http.StatusOK, "starting main")
	s.Do("GET /bindings/sandbox/shares", nil).Want(http.StatusOK, `"instance":"a"`, `"pods":2`)

	s.Do("POST /instances/a/stop", nil).Want(http.StatusAccepted)
	same(t, "", s.Await("a", instance.Stopped).Operation.Warning)
	wantPods(0)
	s.Do("POST /instances/a/resume", nil).Want(http.StatusAccepted)
	s.Await("a", instance.Deployed)
	wantPods(1)

	s.Do("POST /instances/a/extend", object{"lifetime": "1s"}).Want(http.StatusOK)
	s.Until("a", func(i instance.Instance) bool { return i.Status == instance.Stopped })
	wantPods(0)
}
