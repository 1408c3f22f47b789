// Package differential holds only a test. It has Berth check deployments, really carries them out with Helm
// in a sandbox, and compares the outcomes. Some are generated from seeds, and some written in testdata.
//
//	go test ./internal/differential -v -timeout 2h -run Cluster/generated -seeds 300
//	go test ./internal/differential -v -timeout 2h -run Operators -gpu-seeds 300 -keep FOLDER
//
// play more seeds than the default. The second runs beside the real operators, and generates their workloads,
// queues, device claims and autoscalers. A disagreement names its seed, which -first replays.
package differential
