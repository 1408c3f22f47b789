package cli

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/kube"
)

func clusterCommand() *cobra.Command {
	const heading = "NAME,SERVER,VERSION,HEALTH,CHECKED"
	return nounCommand("cluster", "Manage the clusters that workspaces run on",
		remoteCommand("list", "List clusters with their last known health", func(r *remote) error {
			return showList(r, "/clusters", heading, r.clusterRow)
		}),
		remoteCommand("get CLUSTER", "Show a cluster with its health now", func(r *remote) error {
			found, err := client.Get[cluster.Cluster](r.ctx, r.Client, client.Path("clusters", r.args[0]))
			if err != nil {
				return err
			}
			if !found.Healthy && found.UnreachableSince == nil {
				defer r.hint("if the credential lacks a right, " + cluster.RightsHint)
			}
			return r.show(found, func() { r.table([][]string{strings.Split(heading, ","), r.clusterRow(found)}) })
		}),
		addClusterCommand(), updateClusterCommand(), pricesCommand(), clusterPrometheusCommand(),
		remoteCommand("remove CLUSTER", "Forget a cluster that has no bindings", func(r *remote) error {
			return r.remove(client.Path("clusters", r.args[0]), "Removed cluster %s.", r.args[0])
		}))
}

func (r *remote) clusterRow(c cluster.Cluster) []string {
	return []string{c.Name, c.Server, c.Version, wordIf(c.Healthy, "healthy", c.Problem), r.ago(c.CheckedAt)}
}

func clusterFlag(cmd *cobra.Command, name *string, usage string) {
	cmd.Flags().StringVar(name, "cluster", "", usage)
	completeFlag(cmd, "cluster", completeFrom("CLUSTER"))
}

type clusterOptions struct {
	kubeconfig, context, publicURL string
	inCluster, createAccount       bool
	allowExpiring                  bool
}

func (o *clusterOptions) bind(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&o.kubeconfig, "kubeconfig", "", "the kubeconfig (default: where kubectl looks)")
	cmd.Flags().StringVar(&o.context, "context", "", "its context (default: the current one)")
	cmd.Flags().BoolVar(&o.createAccount, "create-account", false, "give Berth a ServiceAccount of its own, as happens anyway when the context needs a plugin")
	cmd.Flags().BoolVar(&o.allowExpiring, "allow-expiring", false, "store the context's token or certificate even if it expires within 30 days")
	cmd.Flags().BoolVar(&o.inCluster, "in-cluster", false, "use the account of the pod that the server runs in")
	cmd.Flags().StringVar(&o.publicURL, "public-url", "", "the API server's address in members' kubeconfigs (default: the one Berth uses)")
	for _, flag := range []string{"kubeconfig", "context", "create-account", "allow-expiring"} {
		cmd.MarkFlagsMutuallyExclusive("in-cluster", flag)
	}
	return cmd
}

func addClusterCommand() *cobra.Command {
	var o clusterOptions
	return o.bind(remoteCommand("add NAME", "Test a cluster and add it, from your kubeconfig", func(r *remote) error {
		if err := kube.CheckName("name", r.args[0]); err != nil {
			return err
		}
		access, err := o.access(r)
		if err != nil {
			return err
		}
		return showChange(r, http.MethodPost, "/clusters", cluster.NewCluster{Name: r.args[0], ClusterAccess: access, PublicURL: o.publicURL},
			func(c cluster.Cluster) string {
				return fmt.Sprintf("Added cluster %s: Kubernetes %s at %s.", c.Name, c.Version, c.Server)
			})
	}))
}

func updateClusterCommand() *cobra.Command {
	var o clusterOptions
	return o.bind(remoteCommand("update CLUSTER", "Replace a cluster's credential or public address", func(r *remote) (err error) {
		var change cluster.ClusterChange
		if r.given("public-url") {
			change.PublicURL = &o.publicURL
		}
		// The current context may be another cluster's, so it is never taken unasked.
		if o.kubeconfig != "" || o.context != "" || o.inCluster {
			change.ClusterAccess, err = o.access(r)
		} else if change.PublicURL == nil || o.createAccount || o.allowExpiring {
			err = errors.New("give --kubeconfig, --context, --in-cluster or --public-url")
		}
		if err != nil {
			return err
		}
		return showChange(r, http.MethodPatch, client.Path("clusters", r.args[0]), change,
			func(c cluster.Cluster) string { return fmt.Sprintf("Updated cluster %s at %s.", c.Name, c.Server) })
	}))
}

// access sends only the chosen context, so the user's other credentials stay on their machine.
func (o *clusterOptions) access(r *remote) (cluster.ClusterAccess, error) {
	if o.inCluster {
		return cluster.ClusterAccess{InCluster: true}, nil
	}
	config, err := kube.LoadLocal(o.kubeconfig, o.context)
	if err != nil {
		return cluster.ClusterAccess{}, err
	}
	var file []byte
	if _, unusable := kube.CredentialOf(config, ""); o.createAccount || errors.Is(unusable, kube.ErrLocalOnly) {
		file, err = createBerthAccount(r, config)
	} else {
		file, err = clientcmd.Write(*config)
	}
	return cluster.ClusterAccess{Kubeconfig: string(file), AllowExpiring: o.allowExpiring}, err
}

func createBerthAccount(r *remote, config *clientcmdapi.Config) ([]byte, error) {
	// Nothing is made on the cluster for someone whom the server will refuse.
	if err := r.Do(r.ctx, http.MethodGet, "/clusters?limit=1", nil); err != nil {
		return nil, err
	}
	admin, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	r.note("Using context %s to create ServiceAccount %s/berth, whose rights are close to cluster-admin's.", config.CurrentContext, kube.SystemNamespace)
	return kube.CreateAccount(r.ctx, admin)
}
