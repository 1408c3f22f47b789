package berth_test

import (
	"context"
	"fmt"
	"log"

	"github.com/berth-sh/berth"
)

const cluster = `
apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: workspace}
spec:
  hard: {requests.cpu: "4"}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: "32", memory: 128Gi, pods: "110", nvidia.com/gpu: "2", nvidia.com/gpumem: "49152"}
`

func ExampleCheck() {
	release := berth.Release{
		Name: "chat", Namespace: "team", Chart: "charts/vllm-serve",
		Values: []berth.Values{{Name: "values.yaml", Data: []byte("resources:\n  cpuRequest: 6\n")}},
	}
	report, err := berth.Check(context.Background(), release, berth.Cluster{Snapshot: []byte(cluster)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Verdict)
	for _, finding := range report.Findings {
		if finding.Severity == berth.Error {
			value := finding.Values[0]
			fmt.Printf("%s: %s at %s:%d\n", finding.Code, value.Path, value.Layer, value.Line)
		}
	}
	fmt.Println(report.Fix.Flags)
	// Output:
	// fails
	// quota/exceeded: resources.cpuRequest at values.yaml:2
	// [--set resources.cpuRequest=4]
}
