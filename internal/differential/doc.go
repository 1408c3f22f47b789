// Package differential holds only a test. It has Berth check deployments, really carries them out with Helm
// in a sandbox, and compares the outcomes. Some are generated from seeds, and some written in testdata.
//
//	go test ./internal/differential -v -timeout 2h -run /generated -seeds 300
//
// plays more seeds than the default. A disagreement names its seed, which -first replays.
package differential
