// Package charts holds the example charts that the sandbox publishes.
package charts

import "embed"

// Examples has one folder for each chart.
//
//go:embed all:postgres all:torch-train all:vllm-multinode all:vllm-serve all:web-app
var Examples embed.FS
