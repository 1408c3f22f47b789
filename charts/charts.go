// Package charts holds the example charts that the sandbox publishes.
package charts

import "embed"

// Examples has one folder for each chart.
//
//go:embed all:vllm-serve
var Examples embed.FS
