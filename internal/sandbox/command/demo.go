package command

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/demo"
)

func newDemo(parts *sandbox.Options) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run a sandbox and a Berth server, with a workspace ready to deploy into",
		Long:  "Run a sandbox and the berth program beside this one. It honours BERTH_DATA (default .berth), BERTH_LISTEN and BERTH_ADMIN_PASSWORD.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			return runDemo(cmd.Context(), *parts, demo.Options{
				Berth:    filepath.Join(filepath.Dir(self), "berth"+filepath.Ext(self)),
				Data:     cmp.Or(os.Getenv("BERTH_DATA"), ".berth"),
				Listen:   cmp.Or(os.Getenv("BERTH_LISTEN"), "127.0.0.1:8080"),
				Password: os.Getenv("BERTH_ADMIN_PASSWORD"),
				Progress: progress,
			})
		},
	}
}

func runDemo(ctx context.Context, parts sandbox.Options, options demo.Options) error {
	// An address that is taken should not cost the wait for a cluster.
	if _, err := demo.Address(options.Listen); err != nil {
		return err
	}
	s, err := start(ctx, sandbox.Options{Dir: filepath.Join(options.Data, "sandbox"), Operators: parts.Operators, Prometheus: parts.Prometheus})
	if err != nil {
		return err
	}
	defer s.Stop()
	d, err := demo.Start(ctx, options, s.Info)
	if err != nil {
		return err
	}
	defer d.Stop()
	if err := d.Welcome(os.Stdout, s.Info); err != nil {
		return err
	}
	return await(ctx, s.Failed(), d.Failed())
}
