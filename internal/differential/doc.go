// Package differential holds only a test. It generates clusters, charts and upgrades from seeds, has Berth
// check each deployment, really carries it out with Helm in a sandbox, and compares the two outcomes.
//
//	go test ./internal/differential -v -timeout 2h -seeds 300
//
// plays more seeds than the default. A disagreement names its seed, which -first replays.
package differential
