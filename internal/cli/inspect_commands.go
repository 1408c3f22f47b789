package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	helmcli "helm.sh/helm/v4/pkg/cli"
	"k8s.io/client-go/rest"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/diagnose"
	"github.com/berth-sh/berth/internal/helmflags"
)

func inspectCommands() []*cobra.Command {
	return []*cobra.Command{diagnoseCommand(), logsCommand(), openCommand(), capacityCommand()}
}

const vantageHelp = `

With --workspace it asks a Berth server, and with --namespace, --kubeconfig, --kube-context or --kinds
it goes to the cluster itself. With neither, it asks the server if you are signed in to one.`

// vantage is from where a command looks: a kubeconfig, or a workspace on a server.
type vantage struct {
	settings  *helmcli.EnvSettings
	flags     *pflag.FlagSet
	workspace string
	kinds     kindFiles
	// server is nil when a kubeconfig is used.
	server *client.Client
}

// addVantage gives a command the flags that choose, and makes the choice before it runs.
func addVantage(command *cobra.Command) *vantage {
	v := &vantage{settings: helmcli.New(), flags: command.Flags()}
	all := pflag.NewFlagSet("helm", pflag.ContinueOnError)
	v.settings.AddFlags(all)
	v.flags.StringVarP(&v.workspace, "workspace", "w", "", "ask a Berth server about this workspace")
	for _, name := range []string{"namespace", "kubeconfig", "kube-context"} {
		v.flags.AddFlag(all.Lookup(name))
		command.MarkFlagsMutuallyExclusive("workspace", name)
	}
	v.kinds.bind(v.flags)
	command.MarkFlagsMutuallyExclusive("workspace", "kinds")
	command.Long += vantageHelp
	command.PreRunE = func(cmd *cobra.Command, _ []string) error { return v.choose(cmd.Context()) }
	return v
}

func (v *vantage) choose(ctx context.Context) (err error) {
	// As a plugin, Berth gets those flags from Helm as variables.
	if v.workspace == "" && (len(v.kinds) > 0 || v.flags.Changed("namespace") || v.flags.Changed("kubeconfig") || v.flags.Changed("kube-context") || os.Getenv("HELM_PLUGIN_NAME") != "") {
		return nil
	}
	profile, err := client.Current()
	if err != nil || v.workspace == "" && profile.Token == "" {
		return err
	}
	v.server, v.workspace, err = client.InWorkspace(ctx, v.workspace)
	return err
}

func (v *vantage) config() (*rest.Config, error) {
	return helmflags.RESTConfig(v.settings, os.Stderr)
}

func (v *vantage) release(name string) (*diagnose.Release, error) {
	config, err := v.config()
	if err != nil {
		return nil, err
	}
	kinds, err := v.kinds.registry(os.Stdin)
	if err != nil {
		return nil, err
	}
	return diagnose.Open(config, kinds, v.settings.Namespace(), name)
}

func (v *vantage) path(segments ...string) string {
	return client.Path(append([]string{"workspaces", v.workspace}, segments...)...)
}

// writeSection writes a table and a blank line, or nothing if there are no rows.
func writeSection(w io.Writer, header string, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	return writeTable(w, slices.Concat([][]string{strings.Split(header, "\t")}, rows, [][]string{nil}))
}
