// Package cli holds the commands of the berth program.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/release"
	"github.com/berth-sh/berth/internal/render"
)

// errFailed ends a command whose answer is "no" and has already been printed.
var errFailed = errors.New("the release fails")

// Main runs the command in os.Args and returns its exit status: 0 for success,
// 1 when a release fails, and 2 when Berth could not do what was asked.
func Main() int {
	render.ServeIfWorker()
	release.ServeIfWorker()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	switch err := newRoot().ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFailed):
		return 1
	default:
		fmt.Fprintln(os.Stderr, "error:", err)
		return 2
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "berth",
		Short:         "Know whether a Helm release will run, then deploy it",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "Check a release", append(checkCommands(), snapshotCommand(), explainCommand()))
	addGroup(root, "Work with a Berth server", clientCommands())
	addGroup(root, "Look at what runs", inspectCommands())
	addGroup(root, "Run a Berth server", serverCommands())
	root.AddCommand(versionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
