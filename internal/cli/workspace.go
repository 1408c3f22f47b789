package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/workspace"
)

func workspaceCommand() *cobra.Command {
	return nounCommand("workspace", "Manage workspaces: members, quotas, grants, Secrets and kubeconfigs",
		remoteCommand("list", "List your workspaces", listWorkspaces),
		remoteCommand("get WORKSPACE", "Show a workspace with its bindings", showWorkspace),
		remoteCommand("use WORKSPACE", "Choose the workspace for later commands", useWorkspace),
		createWorkspaceCommand(), updateWorkspaceCommand(), deleteWorkspaceCommand(),
		bindCommand(), quotaCommand(), grantCommand(), revokeCommand(), unbindCommand(), kubeconfigCommand(), memberCommand(), secretCommand())
}

// workspacePath is a path below the workspace that the command's first argument names.
func (r *remote) workspacePath(below ...string) string {
	return client.Path("workspaces", r.args[0]) + client.Path(below...)
}

func listWorkspaces(r *remote) error {
	return showList(r, "/workspaces", "NAME,ROLE,CLUSTERS,DESCRIPTION", func(w workspace.Workspace) []string {
		var clusters []string
		for _, b := range w.Bindings {
			clusters = append(clusters, b.Cluster+wordIf(b.UnreachableSince == nil, "", " (unreachable)"))
		}
		return []string{w.Name, string(w.Role), strings.Join(clusters, ","), w.Description}
	})
}

func showWorkspace(r *remote) error {
	found, err := client.Get[workspace.Workspace](r.ctx, r.Client, r.workspacePath())
	if err != nil {
		return err
	}
	length := func(seconds int64) string {
		return cmp.Or((&span{time.Duration(seconds) * time.Second}).String(), "none")
	}
	rows := [][]string{
		{"Name:", found.Name}, {"Description:", found.Description}, {"Your role:", string(found.Role)},
		{"Lifetime:", length(found.LifetimeSeconds)}, {"Maximum lifetime:", length(found.MaxLifetimeSeconds)},
		{"Idle limit:", length(found.IdleLimitSeconds) + wordIf(found.IdleLimitSeconds > 0, ", then a grace of "+length(found.IdleGraceSeconds), "")},
	}
	if found.IdleWarning != "" {
		rows = append(rows, []string{"", found.IdleWarning})
	}
	for _, b := range found.Bindings {
		rows = append(rows, []string{"Binding:", fmt.Sprintf("namespace %s on cluster %s", b.Namespace, b.Cluster)})
		if b.Problem != "" {
			rows = append(rows, []string{"", b.Problem})
		}
		if text := queueInWords(b); text != "" {
			rows = append(rows, []string{"", text})
		}
		if b.Queue != nil {
			for _, problem := range b.Queue.Problems {
				rows = append(rows, []string{"", problem})
			}
		}
		if b.UnreachableSince != nil {
			rows = append(rows, []string{"", fmt.Sprintf("if it is gone for good, an admin can run `berth workspace unbind %s --cluster %s --abandon`", found.Name, b.Cluster)})
		}
	}
	return r.show(found, func() { r.table(rows) })
}

func boundClusters(w workspace.Workspace) (names []string) {
	for _, binding := range w.Bindings {
		names = append(names, binding.Cluster)
	}
	return names
}

func useWorkspace(r *remote) error {
	profile, err := client.Saved()
	if err != nil {
		return err
	}
	if profile.Server != r.Server {
		return fmt.Errorf("no sign-in to %s is saved: run `berth login`, or set BERTH_WORKSPACE", r.Server)
	}
	chosen, err := client.Get[workspace.Workspace](r.ctx, r.Client, r.workspacePath())
	if err != nil {
		return err
	}
	profile.Workspace = chosen.Name
	if err := profile.Save(); err != nil {
		return err
	}
	return r.show(chosen, func() { r.say("Using workspace %s.", chosen.Name) })
}
