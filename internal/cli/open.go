package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/workspace"
)

func openCommand() *cobra.Command {
	var options diagnose.ForwardOptions
	var listOnly bool
	command := &cobra.Command{
		Use:   "open RELEASE",
		Short: "List a release's addresses, and forward a port to it",
		Long: `List the addresses of a release, and forward a port of 127.0.0.1 to one of its pods until Ctrl-C.
Forwarding connects to the cluster's API server, in a workspace with a short-lived kubeconfig.`,
		Example: "  berth open chat\n  berth open chat --port http --local-port 8000",
		Args:    cobra.ExactArgs(1),
	}
	from, flags := addVantage(command), command.Flags()
	flags.BoolVar(&listOnly, "list", false, "only list the addresses")
	flags.StringVar(&options.Service, "service", "", "the Service to forward to (default the first with a ready pod)")
	flags.StringVar(&options.Port, "port", "", "its port, by name or number (default the first)")
	flags.IntVar(&options.LocalPort, "local-port", 0, "the port to listen on (default any that is free)")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if err := from.listAddresses(cmd.Context(), cmd.OutOrStdout(), args[0]); err != nil || listOnly {
			return err
		}
		release, err := from.reach(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return release.Forward(cmd.Context(), options, func(t diagnose.Tunnel) {
			_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Forwarding %s to port %d of Service %s, in pod %s. Ctrl-C stops it.\n", t.Local, t.Port, t.Service, t.Pod)
		})
	}
	return command
}

var reachWords = map[string]string{"cluster": "pods in the cluster", "nodes": "whoever reaches a node", "outside": "outside the cluster"}

func (v *vantage) listAddresses(ctx context.Context, w io.Writer, name string) error {
	addresses, err := v.addresses(ctx, name)
	if err != nil {
		return err
	}
	if len(addresses) == 0 {
		return fmt.Errorf("%s has no Service or Ingress", name)
	}
	return writeSection(w, "ADDRESS\tOF\tREACHED FROM", rowsFrom(addresses, func(a diagnose.Address) []string {
		return []string{a.Address, a.Object.String(), reachWords[a.Reach]}
	}))
}

func (v *vantage) addresses(ctx context.Context, name string) ([]diagnose.Address, error) {
	if v.server != nil {
		d, err := v.diagnostics(ctx, name)
		if err != nil {
			return nil, err
		}
		return d.Addresses, nil
	}
	release, err := v.release(name)
	if err != nil {
		return nil, err
	}
	return release.Addresses(ctx)
}

// reach is the release with credentials of this machine's own, which a server lends.
func (v *vantage) reach(ctx context.Context, name string) (*diagnose.Release, error) {
	if v.server == nil {
		return v.release(name)
	}
	place, err := client.Get[instance.InstanceSummary](ctx, v.server, v.path("instances", name))
	if err != nil {
		return nil, err
	}
	lent, err := client.Call[workspace.Kubeconfig](ctx, v.server, http.MethodPost, v.path("bindings", place.Cluster, "kubeconfig"), nil)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(lent.Kubeconfig))
	if err != nil {
		return nil, err
	}
	return diagnose.Open(config, place.Namespace, name)
}
