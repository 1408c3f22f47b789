package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/workspace"
)

// grantFlags each name one list of a binding's grants.
var grantFlags = map[string]struct {
	usage string
	list  func(*workspace.Grants) *[]string
}{
	"kind":           {"a further kind that members may write, such as pytorchjobs.kubeflow.org or '*.kubeflow.org'", func(g *workspace.Grants) *[]string { return &g.Kinds }},
	"unlimited":      {"an accelerator with no quota, such as nvidia.com/gpu", func(g *workspace.Grants) *[]string { return &g.Unlimited }},
	"priority-class": {"a priority class that pods and queued workloads may name, or '*'", func(g *workspace.Grants) *[]string { return &g.PriorityClasses }},
	"taint":          {"a taint that pods may tolerate: KEY, KEY=VALUE or '*'", func(g *workspace.Grants) *[]string { return &g.Taints }},
	"external-ip":    {"an address that Services may have in externalIPs", func(g *workspace.Grants) *[]string { return &g.ExternalIPs }},
	"allow-from":     {"a workspace or a CIDR block whose traffic gets past the isolation", func(g *workspace.Grants) *[]string { return &g.AllowFrom }},
	"host":           {"a host that routes may use although it is held elsewhere", func(g *workspace.Grants) *[]string { return &g.Hosts }},
}

const nodeNameFlag = "node-name"

func grantCommand() *cobra.Command {
	cmd := grantsCommand("grant WORKSPACE", "Let a workspace use more kinds, priority classes, taints, addresses or hosts", false)
	cmd.Example = "  berth workspace grant research --kind pytorchjobs.kubeflow.org\n  berth workspace grant research --priority-class high --taint dedicated=research"
	return cmd
}

func revokeCommand() *cobra.Command {
	cmd := grantsCommand("revoke WORKSPACE", "Take grants back; pods that run stay, and are refused when they are replaced", true)
	cmd.Example = "  berth workspace revoke research --priority-class high --dry-run"
	return cmd
}

func grantsCommand(use, short string, revoke bool) *cobra.Command {
	o := bindingOptions{revoke: revoke, mustExist: true}
	cmd := remoteCommand(use, short, o.run)
	clusterFlag(cmd, &o.cluster, "the cluster (default: the only one)")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the result and its warnings, and save nothing")
	for name, flag := range grantFlags {
		cmd.Flags().StringSliceVar(flag.list(&o.given.Grants), name, nil, flag.usage)
	}
	cmd.Flags().BoolVar(&o.given.Grants.NodeName, nodeNameFlag, false, "pods may set nodeName, which passes over the scheduler and every NoSchedule taint")
	cmd.MarkFlagsOneRequired(append(slices.Sorted(maps.Keys(grantFlags)), nodeNameFlag)...)
	return cmd
}

// changeGrants adds the grants that were given, or takes them away.
func (o *bindingOptions) changeGrants(policy *workspace.Policy) error {
	given, err := o.given.Grants.Spelt()
	if err != nil {
		return err
	}
	if given.NodeName {
		policy.Grants.NodeName = !o.revoke
	}
	for name, flag := range grantFlags {
		held := flag.list(&policy.Grants)
		for _, entry := range *flag.list(&given) {
			if !o.revoke {
				*held = append(*held, entry)
			} else if i := slices.Index(*held, entry); i >= 0 {
				*held = slices.Delete(*held, i, i+1)
			} else {
				return fmt.Errorf("--%s %s: the workspace has no such grant; `berth workspace quota` lists those that it has", name, entry)
			}
		}
	}
	for _, key := range given.Unlimited {
		delete(policy.Quota, key)
	}
	return nil
}

func grantRows(grants workspace.Grants) (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(grantFlags)) {
		if held := *grantFlags[name].list(&grants); len(held) > 0 {
			rows = append(rows, []string{name, strings.Join(held, ", ")})
		}
	}
	if grants.NodeName {
		rows = append(rows, []string{nodeNameFlag, "yes"})
	}
	return rows
}
