package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-sh/berth/internal/authz"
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
		return from.whileDeployer(cmd.Context(), func(ctx context.Context) error {
			return release.Forward(ctx, options, func(t diagnose.Tunnel) {
				_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Forwarding %s to port %d of Service %s, in pod %s. Ctrl-C stops it.\n", t.Local, t.Port, t.Service, t.Pod)
			})
		})
	}
	return command
}

// whileDeployer ends work when the user loses their token or their role. Kubernetes
// checks a credential only as a connection begins, so a revoked kubeconfig would not.
func (v *vantage) whileDeployer(ctx context.Context, work func(context.Context) error) error {
	if v.server == nil {
		return work(ctx)
	}
	group, ctx := errgroup.WithContext(ctx)
	asking, stop := context.WithCancel(ctx)
	group.Go(func() error {
		defer stop()
		return work(ctx)
	})
	group.Go(func() (lost error) {
		_ = wait.PollUntilContextCancel(asking, 2*time.Second, false, func(ctx context.Context) (bool, error) {
			lost = v.lostAccess(ctx)
			return lost != nil, nil
		})
		return lost
	})
	return group.Wait()
}

// lostAccess takes a server that does not answer for no news, so that its restart breaks no tunnel.
func (v *vantage) lostAccess(ctx context.Context) error {
	current, err := client.Get[workspace.Workspace](ctx, v.server, v.path())
	switch status := client.StatusOf(err); {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound:
		return fmt.Errorf("your access has ended: %w", err)
	case err == nil && !current.Role.Includes(authz.Deployer):
		return errors.New("your access has ended: this needs the deployer role")
	}
	return nil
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
	kinds, err := serversKinds(ctx, v.server)
	if err != nil {
		return nil, err
	}
	return diagnose.Open(config, kinds, place.Namespace, name)
}
