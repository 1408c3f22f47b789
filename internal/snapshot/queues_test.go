package snapshot_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/snapshot"
)

const queueDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.kueue.x-k8s.io}
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names: {kind: %[2]s, plural: %[1]ss}
  versions: [{name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

const admittedWorkload = `apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: job-train}
spec: {queueName: q, priority: 7, podSets: [{template: {spec: {containers: [{env: [{name: TOKEN, value: a-token}]}]}}}]}
status: {admission: {clusterQueue: shared}, conditions: [{type: Admitted, status: "True", message: a-message}]}
`

func TestOtherTenantsWorkloadsAreReadInOutline(t *testing.T) {
	c := sandboxtest.Private(t, sandbox.Options{NoNodes: true})
	own, neighbour := c.Namespace(t), c.Namespace(t)
	for _, kind := range []string{"LocalQueue", "Workload"} {
		c.Apply(t, "", fmt.Sprintf(queueDefinition, strings.ToLower(kind), kind))
	}
	c.Apply(t, own, "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q}}")
	c.Apply(t, neighbour, "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q}, spec: {clusterQueue: next-door}}")
	c.Apply(t, own, admittedWorkload)
	c.Apply(t, neighbour, admittedWorkload)
	watcher := must(snapshot.Watch(c.Config))(t)
	defer watcher.Close()
	source := must(watcher.For(tenant(t, c.Cluster, own)))(t)
	base := must(source.Read(t.Context(), own))(t)

	job := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "batch/v1", "kind": "Job"}}
	if s := must(source.Extend(t.Context(), base, own, []*unstructured.Unstructured{job}))(t); len(s.List(snapshot.Workload, "")) > 0 {
		t.Error("Workloads were read for a release without a queue")
	}
	job.SetLabels(map[string]string{snapshot.QueueLabel: "q"})
	s := must(source.Extend(t.Context(), base, own, []*unstructured.Unstructured{job}))(t)
	if s.Get(snapshot.Workload, own, "job-train") == nil || s.Get(snapshot.Workload, neighbour, "job-train") != nil {
		t.Error("only the tenant's own Workload must be found by its name")
	}
	theirs := fmt.Sprint(s.List(snapshot.Workload, neighbour)[0].Object)
	var file bytes.Buffer
	if err := s.Write(&file, false); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{theirs, file.String()} {
		if !strings.Contains(text, "shared") || !strings.Contains(text, "next-door") || strings.Contains(text, "a-token") || strings.Contains(text, "a-message") {
			t.Errorf("want the admission and the ClusterQueue, and no template or message, in %s", text)
		}
	}
}
