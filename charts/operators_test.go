package charts_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/render"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/sandboxtest"
	"github.com/berth-sh/berth/internal/snapshot"
	"github.com/berth-sh/berth/internal/values"
)

const clusterQueue = `
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory, nvidia.com/gpu]
      flavors: [{name: any, resources: [{name: cpu, nominalQuota: 64}, {name: memory, nominalQuota: 256Gi}, {name: nvidia.com/gpu, nominalQuota: 4}]}]
`

// place is a namespace of a cluster with the real operators.
type place struct {
	*testing.T
	cluster   *sandboxtest.PrivateCluster
	namespace string
}

func newPlace(t *testing.T, c *sandboxtest.PrivateCluster, level, objects string) place {
	p := place{t, c, c.Namespace(t)}
	c.Apply(t, "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+p.namespace+", labels: {pod-security.kubernetes.io/enforce: "+level+"}}}")
	c.Apply(t, p.namespace, objects)
	return p
}

func (p place) run(program string, args ...string) string {
	p.Helper()
	return string(run(p.T, program, append(args, "--kubeconfig", p.cluster.Kubeconfig(), "--namespace", p.namespace)...))
}

// await waits until the objects of a resource show a text at a JSONPath.
func (p place) await(resource, path, want string) {
	p.Helper()
	sandboxtest.Eventually(p.T, func() error {
		if got := p.run("kubectl", "get", resource, "-o", "jsonpath={.items[*]"+path+"}"); !strings.Contains(got, want) {
			return fmt.Errorf("%s%s is %q, want %q", resource, path, got, want)
		}
		return nil
	})
}

// deploy checks a chart, wants these errors and warnings, and then has Helm apply it whatever they are.
func (p place) deploy(release, chart, given string, codes ...string) *report.Report {
	p.Helper()
	live, err := snapshot.Connect(p.cluster.Config)
	if err != nil {
		p.Fatal(err)
	}
	session := render.Open(render.Source{Path: chart}, render.Options{})
	defer session.Close()
	layer, _ := values.Parse("values", []byte(given))
	result, err := check.Run(p.Context(), check.Request{
		Release: release, Namespace: p.namespace, Chart: session, Values: values.Stack{}.With(layer), Cluster: live, Identity: p.cluster.Config,
	})
	if err != nil {
		p.Fatal(err)
	}
	var got []string
	for _, finding := range result.Report.Findings {
		if finding.Severity != report.Note {
			got = append(got, string(finding.Code))
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(codes) || len(result.Report.Unchecked) > 0 {
		p.Fatalf("%s with %s: want %v, got %+v", chart, given, codes, result.Report)
	}
	p.run("helm", "upgrade", "--install", release, chart, "--set-json", given)
	return result.Report
}

func (p place) fixOf(r *report.Report) string {
	p.Helper()
	if r.Fix == nil {
		p.Fatalf("no fix: %+v", r)
	}
	fix, err := json.Marshal(r.Fix.Values)
	if err != nil {
		p.Fatal(err)
	}
	return string(fix)
}

func TestTheVerdictIsWhatTheRealOperatorsDo(t *testing.T) {
	c := sandboxtest.WithOperators(t, sandbox.LWS, sandbox.Kueue)
	c.Apply(t, "", clusterQueue)

	t.Run("vllm-multinode", func(t *testing.T) {
		run(t, "helm", "lint", "--strict", "vllm-multinode")
		p := newPlace(t, c, "baseline", "{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus}, spec: {hard: {requests.nvidia.com/gpu: 4}}}")
		p.await("resourcequotas", ".status.hard", "gpu")
		refused := p.deploy("chat", "vllm-multinode", `{"resources": {"gpuLimit": 4}}`, "quota/exceeded")
		p.await("events", ".message", "exceeded quota")
		p.run("helm", "uninstall", "chat", "--wait", "--cascade=foreground")
		p.await("resourcequotas", ".status.used", `gpu":"0"`)

		p.deploy("chat", "vllm-multinode", p.fixOf(refused))
		p.await("leaderworkersets", ".status.readyReplicas", "1")
		p.await("pods", ".spec.containers[0].args", `"--tensor-parallel-size=2","--pipeline-parallel-size=2"`)
		p.await("pods", ".spec.containers[0].env[*].name", "LWS_LEADER_ADDRESS LWS_GROUP_SIZE LWS_WORKER_INDEX")
		p.await("endpointslices", ".endpoints[*].targetRef.name", "chat-0")
	})

	t.Run("torch-train", func(t *testing.T) {
		run(t, "helm", "lint", "--strict", "torch-train")
		p := newPlace(t, c, "restricted", "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default}, spec: {clusterQueue: research}}")
		p.await("localqueues", ".status.conditions[*].status", "True")
		const endless = `{"resources": {"gpuLimit": 2}, "podAnnotations": {"sandbox.berth.sh/state": "running"}}`
		p.deploy("first", "torch-train", endless)
		p.await("jobs", ".status.ready", "2")
		p.await("pods", ".spec.hostname", "first-1-0")
		p.deploy("first", "torch-train", endless)

		p.deploy("second", "torch-train", `{}`, "queue/waits")
		p.await("workloads", ".status.conditions[*].message", "insufficient unused quota")
		p.deploy("third", "torch-train", `{"nodes": 5}`, "queue/never-admitted")
		p.await("workloads", ".status.conditions[*].message", "> maximum capacity")
		p.run("helm", "uninstall", "first")
		p.await("jobs", ".status.succeeded", "2")
	})
}
