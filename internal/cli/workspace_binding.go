package cli

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/wording"
	"github.com/berth-sh/berth/internal/workspace"
)

func bindCommand() *cobra.Command {
	var o bindingOptions
	cmd := remoteCommand("bind WORKSPACE", "Bind a workspace to a cluster, or change and repair its binding", o.run)
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the result and its warnings, and save nothing")
	return o.bindAll(cmd)
}

func quotaCommand() *cobra.Command {
	var o bindingOptions
	cmd := remoteCommand("quota WORKSPACE", "Show a workspace's quota, use, limits and grants, or change the amounts", func(r *remote) error {
		if slices.ContainsFunc(append(slices.Collect(maps.Keys(quotaFlags)), "quota", "limit", "guaranteed-gpus", "guarantee"), r.given) {
			return o.run(r)
		}
		path, err := r.bindingPath(o.cluster)
		if err != nil {
			return err
		}
		state, err := client.Get[workspace.BindingState](r.ctx, r.Client, path)
		return showBinding(r, state, err)
	})
	cmd.Example = "  berth workspace quota research\n  berth workspace quota research --gpus 4 --limit container.max.cpu=8\n  berth workspace quota research --gpus 8 --guaranteed-gpus 4"
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the result and its warnings, and save nothing")
	return o.bindQuota(cmd)
}

func (o *bindingOptions) run(r *remote) error {
	state, err := o.apply(r)
	return showBinding(r, state, err)
}

func showBinding(r *remote, state workspace.BindingState, err error) error {
	if err != nil {
		return err
	}
	defer warnAboutBinding(r, state)
	return r.show(state, func() { printBinding(r, state) })
}

func printBinding(r *remote, state workspace.BindingState) {
	r.say("Namespace %s%s on cluster %s, Pod Security %s%s.\n", state.Namespace, wordIf(state.Adopted, " (adopted)", ""),
		state.Cluster, state.PodSecurity, wordIf(state.IsIsolated(), ", isolated", ", open to other workspaces' traffic"))
	rows := [][]string{{"QUOTA", "USED", "OF"}}
	for _, key := range slices.Sorted(maps.Keys(state.Quota)) {
		rows = append(rows, []string{key, cmp.Or(state.Used[key], "-"), state.Quota[key]})
	}
	r.table(rows)
	if text := queueInWords(state.Binding); text != "" {
		r.say("\nQueue: %s.", text)
	}

	state.Limits.Container.DefaultLimit, state.Limits.Container.DefaultRequest = state.Defaults.DefaultLimit, state.Defaults.DefaultRequest
	rows = nil
	for name, amounts := range state.Limits.Lists() {
		for resource, amount := range *amounts {
			rows = append(rows, []string{name + "." + resource, amount})
		}
	}
	if slices.SortFunc(rows, slices.Compare); len(rows) > 0 {
		r.say("")
		r.table(append([][]string{{"LIMIT", "AMOUNT"}}, rows...))
	}
	if rows = grantRows(state.Grants); len(rows) > 0 {
		r.say("")
		r.table(append([][]string{{"GRANT", "OF"}}, rows...))
	}
}

// queueInWords is empty on a cluster where nobody has a guarantee.
func queueInWords(b workspace.Binding) string {
	var guarantees []string
	for _, name := range slices.Sorted(maps.Keys(b.Guaranteed)) {
		guarantees = append(guarantees, b.Guaranteed[name]+" "+name)
	}
	guaranteed := cmp.Or(wording.Enumerate(guarantees), "nothing") + " guaranteed"
	switch {
	case b.Queue == nil:
		return wordIf(len(guarantees) > 0, guaranteed, "")
	case !b.Queue.InCohort:
		return guaranteed + ", but it is not in the cohort"
	}
	return guaranteed + " in ClusterQueue " + b.Queue.ClusterQueue + "; what it uses beyond that is borrowed, and can be taken back"
}

func warnAboutBinding(r *remote, state workspace.BindingState) {
	if state.Problem != "" {
		r.note("warning: %s", state.Problem)
	}
	for _, warning := range state.Warnings {
		r.note("warning: %s", warning.Message)
		r.hint(warning.CommandLine)
	}
}

// bindingPath is a path below the first argument's binding on cluster, or below its only one.
func (r *remote) bindingPath(cluster string, below ...string) (string, error) {
	stored, err := client.Get[workspace.Workspace](r.ctx, r.Client, r.workspacePath())
	if err != nil {
		return "", err
	}
	cluster, err = oneCluster(cluster, boundClusters(stored), "workspace "+stored.Name+" is not bound to a cluster yet")
	return r.workspacePath("bindings", cluster) + client.Path(below...), err
}

func kubeconfigCommand() *cobra.Command {
	var cluster string
	var lifetime span
	cmd := remoteCommand("kubeconfig WORKSPACE", "Print a short-lived kubeconfig for the workspace's namespace", func(r *remote) error {
		path, err := r.bindingPath(cluster, "kubeconfig")
		if err != nil {
			return err
		}
		path = client.Query(path, "lifetimeSeconds", wordIf(r.given("lifetime"), strconv.Itoa(int(lifetime.Seconds())), ""))
		return showChange(r, http.MethodPost, path, nil, func(issued workspace.Kubeconfig) string {
			r.note("This kubeconfig %s.", r.expires(issued.ExpiresAt))
			return strings.TrimSuffix(issued.Kubeconfig, "\n")
		})
	})
	cmd.Example = "  berth workspace kubeconfig research > research.yaml\n  kubectl --kubeconfig research.yaml get pods"
	clusterFlag(cmd, &cluster, "the cluster (default: the only one)")
	cmd.Flags().Var(&lifetime, "lifetime", "how long it works, from 10m to 12h (default: 1h)")
	return cmd
}
