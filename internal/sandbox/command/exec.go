package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/sandbox"
)

func newExec(options *sandbox.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec -- COMMAND [ARGUMENT]...",
		Short: "Run a command beside a new sandbox, then remove the sandbox",
		Long:  "Run a command beside a new sandbox, then remove the sandbox. The command finds it in " + sandbox.TestVariable + " and KUBECONFIG, and its Prometheus in " + sandbox.PrometheusVariable + ".",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return runBeside(cmd.Context(), *options, args) },
	}
	addRealNodeFlag(cmd, options)
	return cmd
}

func runBeside(ctx context.Context, options sandbox.Options, args []string) error {
	dir, err := os.MkdirTemp("", "berth-sandbox-")
	if err != nil {
		return err
	}
	options.Dir = dir
	s, err := start(ctx, options)
	if err != nil {
		_ = os.Remove(dir) // It stays unless it is empty, since the error points to its logs.
		return err
	}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Env = append(os.Environ(), sandbox.TestVariable+"="+s.Dir, "KUBECONFIG="+s.Kubeconfig(), sandbox.PrometheusVariable+"="+s.PrometheusURL())
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err = command.Run(); err != nil {
		err = fmt.Errorf("%s: %w", args[0], err)
	}
	s.Stop()
	return errors.Join(err, os.RemoveAll(dir))
}
