package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth-sh/berth/internal/check"
	"github.com/berth-sh/berth/internal/price"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/snapshot"
)

const pricedCluster = `
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: defaults}, spec: {limits: [{type: Container, defaultRequest: {cpu: "1"}}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: small, labels: {nvidia.com/gpu.product: L4, size: small}}, status: {allocatable: {cpu: "64", memory: 64Gi, pods: "99", nvidia.com/gpu: "2"}}}
---
{apiVersion: v1, kind: Node, metadata: {name: large, labels: {nvidia.com/gpu.product: H100, size: large}}, status: {allocatable: {cpu: "64", memory: 64Gi, pods: "99", nvidia.com/gpu: "2"}}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu.example.com}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: large}, spec: {driver: gpu.example.com, nodeName: large,
  pool: {name: large, generation: 1, resourceSliceCount: 1}, devices: [{name: a, attributes: {model: {string: H100}}}, {name: b, attributes: {model: {string: H100}}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: own}, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu.example.com}}]}}}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: shared}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu.example.com}}]}}}
`

func TestTheCostOfARelease(t *testing.T) {
	// In a day, a CPU costs 1, an L4 100 and an H100 1000.
	list := price.PriceList{Currency: "EUR", CPUHour: new(1.0 / 24), AcceleratorHour: map[string]float64{"L4": 100.0 / 24, "nvidia.com/gpu": 1000.0 / 24, "H100": 1000.0 / 24}}
	template := func(spec, limits string) string {
		return fmt.Sprintf(`template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: "app:1", resources: {limits: {%s}}}], %s}}`, limits, spec)
	}
	deployment := func(replicas int, spec, limits string) string {
		return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: %d, selector: {matchLabels: {app: a}}, %s}}\n", replicas, template(spec, limits))
	}
	const (
		card, small = "nvidia.com/gpu: 1", "nodeSelector: {size: small}"
		noQuota     = "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.nvidia.com/gpu: '0'}}}"
		autoscaler  = "---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {minReplicas: 3, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}"
	)
	job := "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {parallelism: 2, completions: 6, " + template("restartPolicy: Never, "+small, card) + "}}\n"
	for name, c := range map[string]struct {
		manifests, cluster string
		want               *report.Cost
	}{
		"the type of its node":              {deployment(2, small, card), "", &report.Cost{PerDay: 202}},
		"more pods than fit":                {deployment(5, small, card), "", &report.Cost{PerDay: 505}},
		"no quota, and so the dearest type": {deployment(2, "", card), noQuota, &report.Cost{PerDay: 2002}},
		"a Job, as many as run at once":     {job + deployment(1, "", ""), "", &report.Cost{PerDay: 1, WhileJobsRun: 202}},
		"a Job without quota":               {job, noQuota, &report.Cost{WhileJobsRun: 202}},
		"an autoscaler's minimum":           {deployment(1, "", "") + autoscaler, "", &report.Cost{PerDay: 3}},
		"a claim that its pods share":       {deployment(3, "resourceClaims: [{name: g, resourceClaimName: shared}]", ""), "", &report.Cost{PerDay: 1003}},
		"a claim each, and too few devices": {deployment(3, "resourceClaims: [{name: g, resourceClaimTemplateName: own}]", ""), "", &report.Cost{PerDay: 3003}},
		"what has no price":                 {deployment(1, "", "memory: 1Gi, amd.com/gpu: 1"), "", &report.Cost{PerDay: 1, Unpriced: []string{"amd.com/gpu", "memory"}}},
		"a bare pod without quota":          {"{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: 'app:1', resources: {limits: {" + card + "}}}]}}", noQuota, &report.Cost{PerDay: 1001}},
		"an error that is no want of room":  {deployment(-1, "", card), "", nil},
	} {
		manifests, err := check.ParseManifests("app.yaml", []byte(c.manifests))
		must(t, err)
		cluster, err := snapshot.Parse("team", strings.NewReader("---"+pricedCluster+c.cluster))
		must(t, err)
		result, err := check.Run(t.Context(), check.Request{Namespace: "team", Manifests: manifests, Cluster: cluster, NoFix: true})
		must(t, err)
		if c.want != nil {
			c.want.Currency = "EUR"
		}
		if diff := cmp.Diff(c.want, list.Estimate(result)); diff != "" {
			t.Errorf("%s: %s\n%s", name, diff, asJSON(t, result.Report))
		}
	}
}
