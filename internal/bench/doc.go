// Package bench measures the berth program beside helm and kubectl, on a sandbox. It holds only
// benchmarks, which `make bench` runs; docs/performance.md has their results.
package bench
