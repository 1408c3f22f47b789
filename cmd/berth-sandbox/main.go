// Berth-sandbox runs a real Kubernetes control plane with simulated nodes, for the demo and the tests.
package main

import (
	"os"

	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/command"
	"github.com/berth-sh/berth/internal/sandbox/part"
)

func main() {
	if name := os.Getenv(sandbox.PartVariable); name != "" {
		os.Exit(part.Run(name))
	}
	os.Exit(command.Main())
}
