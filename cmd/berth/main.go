// Berth tells whether a Helm release will run before it is applied, and deploys it into a workspace.
package main

import (
	"os"

	"github.com/berth-sh/berth/internal/cli"
	_ "github.com/berth-sh/berth/internal/cli/headstart" // Starts the render worker during initialisation.
)

func main() {
	os.Exit(cli.Main())
}
