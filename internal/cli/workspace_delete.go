package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/cluster"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/server"
	"github.com/berth-sh/berth/internal/workspace"
)

// removalOptions are the flags of a command that removes bindings.
type removalOptions struct{ instances, abandon, forget, dryRun bool }

func (o *removalOptions) bind(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&o.instances, "remove-instances", false, "uninstall its instances first")
	cmd.Flags().BoolVar(&o.forget, "forget-instances", false, "with --abandon, forget the instances on a cluster that does not answer, and leave their releases")
	cmd.Flags().BoolVar(&o.abandon, "abandon", false, "leave everything on the cluster, which need not answer")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "list the instances, namespaces and volumes that would go, and change nothing")
	return cmd
}

func deleteWorkspaceCommand() *cobra.Command {
	var o removalOptions
	return o.bind(remoteCommand("delete WORKSPACE", "Delete a workspace, and the namespaces that Berth made for it with their volumes", func(r *remote) error {
		stored, err := client.Get[workspace.Workspace](r.ctx, r.Client, r.workspacePath())
		if err != nil {
			return err
		}
		return o.remove(r.ifUnchanged(stored.ETag), r.workspacePath(), stored.Bindings, "Deleted workspace "+stored.Name)
	}))
}

func unbindCommand() *cobra.Command {
	var o removalOptions
	var cluster string
	cmd := o.bind(remoteCommand("unbind WORKSPACE", "Remove a binding, and its namespace with its volumes unless that was adopted", func(r *remote) error {
		path, err := r.bindingPath(cluster)
		if err != nil {
			return err
		}
		stored, err := client.Get[workspace.Binding](r.ctx, r.Client, path)
		if err != nil {
			return err
		}
		return o.remove(r.ifUnchanged(stored.ETag), path, []workspace.Binding{stored}, "Removed the binding")
	}))
	clusterFlag(cmd, &cluster, "the cluster (default: the only one)")
	return cmd
}

// remove deletes what is at path, with these bindings, and says what is left of them.
func (o *removalOptions) remove(r *remote, path string, bindings []workspace.Binding, done string) (err error) {
	if o.forget && !o.abandon {
		return errors.New("--forget-instances needs --abandon")
	}
	var losses []bindingLoss
	if o.dryRun || o.abandon || atTerminal(r.cmd) {
		if losses, err = o.lossesOf(r, bindings); err != nil {
			return err
		}
		if goOn, err := o.confirm(r, losses); !goOn {
			return err
		}
	}
	err = r.remove(o.query(path, losses), "%s.", done)
	if refusal, ok := errors.AsType[*client.Problem](err); ok && len(refusal.Errors) > 0 && refusal.Errors[0].Location == server.AbandonField {
		return fmt.Errorf("%w: add --abandon, and --forget-instances if there are instances", err)
	}
	if err != nil || !o.abandon {
		return err
	}
	for _, loss := range losses {
		r.say("Left on cluster %s: namespace %s with its volumes and Secrets%s.", loss.Cluster, loss.Namespace,
			wordIf(loss.forgets(), ", and the releases of "+strings.Join(loss.Instances, ", "), ""))
	}
	return nil
}

// query names the clusters whose instances were shown as forgotten, so that the server refuses if it finds otherwise.
func (o *removalOptions) query(path string, losses []bindingLoss) string {
	path = client.Query(path, "removeInstances", wordIf(o.instances, "true", ""), "abandon", wordIf(o.abandon, "true", ""))
	for _, loss := range losses {
		if o.forget && loss.forgets() {
			path = client.Query(path, "forget", loss.Cluster)
		}
	}
	return path
}

// bindingLoss is what goes with one binding.
type bindingLoss struct {
	Cluster          string            `json:"cluster"`
	Unreachable      bool              `json:"unreachable,omitempty"`
	Namespace        string            `json:"namespace"`
	NamespaceDeleted bool              `json:"namespaceDeleted"`
	Instances        []string          `json:"instances"`
	Volumes          []instance.Volume `json:"volumes"`
}

func (l bindingLoss) forgets() bool { return l.Unreachable && len(l.Instances) > 0 }

// needs names the flags without which the server would refuse.
func (o *removalOptions) needs(losses []bindingLoss) (text string) {
	if !o.instances && slices.ContainsFunc(losses, func(l bindingLoss) bool { return !l.Unreachable && len(l.Instances) > 0 }) {
		text += " While there are instances, this needs --remove-instances."
	}
	if !o.abandon && slices.ContainsFunc(losses, func(l bindingLoss) bool { return l.Unreachable }) {
		text += " While a cluster does not answer, this needs --abandon."
	}
	if !o.forget && slices.ContainsFunc(losses, bindingLoss.forgets) {
		text += " While there are instances that cannot be uninstalled, this needs --forget-instances."
	}
	return text
}

// confirm shows a dry run, or a person at a terminal, what goes with the bindings.
func (o *removalOptions) confirm(r *remote, losses []bindingLoss) (goOn bool, _ error) {
	needs := o.needs(losses)
	var text strings.Builder
	for _, loss := range losses {
		text.WriteString(loss.String())
	}
	switch {
	case o.dryRun:
		return false, r.show(losses, func() { r.say("%sNothing was changed.%s", &text, needs) })
	case !atTerminal(r.cmd) || len(losses) == 0:
		return true, nil
	case needs != "":
		// The refusal is not left to the server: it may find things changed, and delete what nobody was asked about.
		r.cmd.PrintErr(report.Plain(text.String()))
		return false, errors.New("nothing was changed." + needs)
	}
	err := askBeforeLoss(r.cmd, text.String()+"This cannot be undone.")
	return err == nil, err
}

func (o *removalOptions) lossesOf(r *remote, bindings []workspace.Binding) (_ []bindingLoss, err error) {
	losses := []bindingLoss{}
	for _, binding := range bindings {
		loss := bindingLoss{Cluster: binding.Cluster, Namespace: binding.Namespace, Volumes: []instance.Volume{}}
		if o.abandon || binding.UnreachableSince != nil && !o.dryRun {
			// What the binding says is some seconds old, and this decides what the user is asked.
			seen, err := client.Get[cluster.Cluster](r.ctx, r.Client, client.Path("clusters", binding.Cluster))
			if err != nil {
				return nil, err
			}
			binding.UnreachableSince = seen.UnreachableSince
		}
		loss.Unreachable = binding.UnreachableSince != nil
		loss.NamespaceDeleted = !binding.Adopted && !o.abandon && !loss.Unreachable
		if loss.Instances, err = r.Names(r.ctx, client.Query(r.workspacePath("instances"), "cluster", binding.Cluster), "name"); err != nil {
			return nil, err
		}
		if loss.NamespaceDeleted {
			if loss.Volumes, err = volumesOf(r, binding.Workspace, binding.Cluster, ""); err != nil {
				return nil, err
			}
		}
		losses = append(losses, loss)
	}
	return losses, nil
}

func (l bindingLoss) String() string {
	text := fmt.Sprintf("On cluster %s%s:\n", l.Cluster, wordIf(l.Unreachable, ", which does not answer", ""))
	if len(l.Instances) > 0 {
		text += fmt.Sprintf("  %s would be %s: %s\n", report.Count(len(l.Instances), "instance"),
			wordIf(l.Unreachable, "forgotten, but not uninstalled", "uninstalled"), strings.Join(l.Instances, ", "))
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
