// Package command is the command line of berth-sandbox.
package command

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/sandbox"
	"github.com/berth-sh/berth/internal/sandbox/node"
)

// Main runs the command in os.Args and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	if err := newRoot().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		return 1
	}
	return 0
}

func newRoot() *cobra.Command {
	var options sandbox.Options
	root := &cobra.Command{
		Use:           "berth-sandbox",
		Short:         "Run a real Kubernetes control plane with simulated nodes, or with one real node",
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), options) },
	}
	root.Flags().StringVar(&options.Dir, "dir", filepath.Join(".berth", "sandbox"), "folder that keeps the cluster and the registry")
	root.Flags().BoolVar(&options.NoNodes, "no-nodes", false, "create no nodes; any that you create become ready")
	addRealNodeFlag(root, &options)
	root.MarkFlagsMutuallyExclusive("no-nodes", "real-node")
	root.PersistentFlags().StringSliceVar(&options.Operators, "operators", nil, "real operators to run: kuberay, lws, jobset, kueue, karpenter, or all, which is the first four")
	root.PersistentFlags().BoolVar(&options.Prometheus, "prometheus", false, "run a real Prometheus, which scrapes made-up series of the GPUs' use")
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(newDemo(&options), newExec(&options))
	return root
}

func addRealNodeFlag(cmd *cobra.Command, options *sandbox.Options) {
	cmd.Flags().BoolVar(&options.RealNode, "real-node", false, "run containers on one real node, in a network of its own; needs root on Linux")
	// This starts the program again, so it comes before anything else.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !options.RealNode {
			return nil
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		return node.Isolate(sandbox.NodePrograms(self))
	}
}

func serve(ctx context.Context, options sandbox.Options) error {
	s, err := start(ctx, options)
	if err != nil {
		return err
	}
	defer s.Stop()
	fmt.Print("\nThe sandbox is ready. Ctrl-C stops it.\n\n")
	if s.RealNode {
		fmt.Printf("  nsenter --net --target %d\n  export KUBECONFIG=%q\n  kubectl run hello --image=busybox --restart=Never --attach -- echo hello\n", os.Getpid(), s.Kubeconfig())
	} else {
		fmt.Printf("  export KUBECONFIG=%q\n  helm install chat %s/vllm-serve --plain-http --wait\n", s.Kubeconfig(), s.ChartsURL())
	}
	if s.Prometheus {
		fmt.Printf("\nPrometheus is at %s\n", s.PrometheusURL())
	}
	return await(ctx, s.Failed(), nil)
}

func start(ctx context.Context, options sandbox.Options) (_ *sandbox.Sandbox, err error) {
	if options.Program, err = os.Executable(); err != nil {
		return nil, err
	}
	options.Progress = progress
	return sandbox.Start(ctx, options)
}

func progress(step string) { fmt.Fprintln(os.Stderr, step) }

// await returns when the user interrupts, or with a failure. The server's channel may be nil.
func await(ctx context.Context, cluster, server <-chan error) (err error) {
	select {
	case <-ctx.Done():
		return nil
	case err = <-cluster:
	case err = <-server:
	}
	// Ctrl-C reaches the children too, and one may end before this process has noticed.
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(time.Second):
		return err
	}
}
