// Package bench measures the berth program beside helm and kubectl, on a sandbox. `make bench` runs the benchmarks,
// and docs/performance.md has their results. Its tests count work, and time nothing.
package bench
