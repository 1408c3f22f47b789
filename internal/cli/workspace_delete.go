package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/workspace"
)

// removalOptions are the flags of a command that removes bindings.
type removalOptions struct{ instances, dryRun bool }

func (o *removalOptions) bind(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&o.instances, "remove-instances", false, "uninstall its instances first")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "list the instances, namespaces and volumes that would go, and change nothing")
	return cmd
}

func deleteWorkspaceCommand() *cobra.Command {
	var o removalOptions
	return o.bind(remoteCommand("delete WORKSPACE", "Delete a workspace, and the namespaces that Berth made for it with their volumes", func(r *remote) error {
		if goOn, err := o.confirm(r, "", false); !goOn {
			return err
		}
		return r.remove(client.Query(r.workspacePath(), "removeInstances", wordIf(o.instances, "true", "")), "Deleted workspace %s.", r.args[0])
	}))
}

func unbindCommand() *cobra.Command {
	var o removalOptions
	var cluster string
	var abandon bool
	cmd := o.bind(remoteCommand("unbind WORKSPACE", "Remove a binding, and its namespace with its volumes unless that was adopted", func(r *remote) error {
		path, err := r.bindingPath(cluster)
		if err != nil {
			return err
		}
		if goOn, err := o.confirm(r, cluster, abandon); !goOn {
			return err
		}
		return r.remove(client.Query(path, "removeInstances", wordIf(o.instances, "true", ""), "abandon", wordIf(abandon, "true", "")), "Removed the binding.")
	}))
	clusterFlag(cmd, &cluster, "the cluster (default: the only one)")
	cmd.Flags().BoolVar(&abandon, "abandon", false, "leave everything on the cluster, which need not answer")
	return cmd
}

// bindingLoss is what goes with one binding.
type bindingLoss struct {
	Cluster          string            `json:"cluster"`
	Namespace        string            `json:"namespace"`
	NamespaceDeleted bool              `json:"namespaceDeleted"`
	Instances        []string          `json:"instances"`
	Volumes          []instance.Volume `json:"volumes"`
}

// confirm shows a dry run, or a person at a terminal, what goes with the bindings on one cluster or on all.
func (o *removalOptions) confirm(r *remote, cluster string, abandon bool) (goOn bool, _ error) {
	if !o.dryRun && (abandon || !atTerminal(r.cmd)) {
		return true, nil
	}
	losses, err := lossesOf(r, cluster, abandon)
	if err != nil {
		return false, err
	}
	blocked := !o.instances && slices.ContainsFunc(losses, func(loss bindingLoss) bool { return len(loss.Instances) > 0 })
	var text strings.Builder
	for _, loss := range losses {
		text.WriteString(loss.String())
	}
	switch {
	case o.dryRun:
		return false, r.show(losses, func() {
			r.say("%sNothing was changed.%s", &text, wordIf(blocked, " While there are instances, this needs --remove-instances.", ""))
		})
	case blocked || len(losses) == 0:
		return true, nil // The server refuses the one, and the other loses nothing.
	}
	err = askBeforeLoss(r.cmd, text.String()+"This cannot be undone.")
	return err == nil, err
}

func lossesOf(r *remote, cluster string, abandon bool) ([]bindingLoss, error) {
	stored, err := client.Get[workspace.Workspace](r.ctx, r.Client, r.workspacePath())
	if err != nil {
		return nil, err
	}
	losses := []bindingLoss{}
	for _, binding := range stored.Bindings {
		if cluster != "" && binding.Cluster != cluster {
			continue
		}
		loss := bindingLoss{Cluster: binding.Cluster, Namespace: binding.Namespace, NamespaceDeleted: !binding.Adopted && !abandon, Volumes: []instance.Volume{}}
		if loss.Instances, err = r.Names(r.ctx, client.Query(r.workspacePath("instances"), "cluster", binding.Cluster), "name"); err != nil {
			return nil, err
		}
		if loss.NamespaceDeleted {
			if loss.Volumes, err = volumesOf(r, stored.Name, binding.Cluster, ""); err != nil {
				return nil, err
			}
		}
		losses = append(losses, loss)
	}
	return losses, nil
}

func (l bindingLoss) String() string {
	text := fmt.Sprintf("On cluster %s:\n", l.Cluster)
	if len(l.Instances) > 0 {
		text += fmt.Sprintf("  %s would be uninstalled: %s\n", report.Count(len(l.Instances), "instance"), strings.Join(l.Instances, ", "))
	}
	if !l.NamespaceDeleted {
		return text + fmt.Sprintf("  namespace %s would stay, with its volumes\n", l.Namespace)
	}
	text += fmt.Sprintf("  namespace %s would be deleted, with its Secrets and all else in it\n", l.Namespace)
	if len(l.Volumes) > 0 {
		text += fmt.Sprintf("  the data in %s would be lost: %s\n", report.Count(len(l.Volumes), "volume"), listVolumes(l.Volumes))
	}
	return text
}
