package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
)

func listCommand() *cobra.Command {
	var filter instance.Filter
	cmd := tenantCommand("list [SEARCH]", "List a workspace's instances", func(r *remote) error {
		path := client.Query(client.Path("workspaces", r.workspace, "instances"), "search", r.args[0], "cluster", filter.Cluster, "status", filter.Status, "health", string(filter.Health))
		return showList(r, path, "NAME,STATUS,HEALTH,READY,REVISION,CHART,VERSION,CLUSTER,UPDATED,EXPIRES,GPUS", func(i instance.InstanceSummary) []string {
			health, ready := healthCells(i.Health)
			return []string{i.Name, statusWord(i), health, ready, strconv.Itoa(i.Revision), i.Chart, i.Version, i.Cluster, r.ago(i.UpdatedAt), expiryOf(r, i), gpuCell(r, i)}
		})
	})
	cmd.Aliases = []string{"ls"}
	cmd.Flags().StringVar(&filter.Status, "status", "", "only those that are deployed, failed, stopped, …")
	cmd.Flags().Var((*healthFlag)(&filter.Health), "health", "only those that are "+strings.Join(healthStates(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("health", cobra.FixedCompletions(healthStates(), cobra.ShellCompDirectiveNoFileComp))
	clusterFlag(cmd, &filter.Cluster, "only those on this cluster")
	return cmd
}

// statusWord is Helm's word, but for a stop, a resume and a wait in line, which Helm has none for.
func statusWord(i instance.InstanceSummary) string {
	switch {
	case i.Waits() && i.Revision == 0:
		return fmt.Sprintf("waiting (#%d)", i.Position)
	case i.Waits():
		return fmt.Sprintf("%s, %s waiting (#%d)", i.Status, i.Action, i.Position)
	}
	return cmp.Or(map[instance.Kind]string{instance.Stop: "stopping", instance.Resume: "resuming"}[i.Action], string(i.Status))
}

func expiryOf(r *remote, i instance.InstanceSummary) string {
	if i.ExpiresAt == nil {
		return "never"
	}
	return r.expiry(*i.ExpiresAt)
}

func statusCommand() *cobra.Command {
	var wait bool
	cmd := tenantCommand("status INSTANCE", "Show an instance, its health, its values and its latest operation; exit 1 if it has failed", func(r *remote) error {
		current, err := client.Get[instance.Instance](r.ctx, r.Client, r.instancePath())
		inLine := current.Waits()
		if err == nil && wait {
			current, err = awaitOperation(r, current)
		}
		removed := current.Operation.Kind == instance.Uninstall && current.Operation.State == instance.Succeeded
		if err == nil && wait && !removed && current.Operation.State != instance.Unsuccessful {
			current, err = awaitRest(r, current)
		}
		if err == nil {
			err = r.show(current, func() { printStatus(r, current) })
		}
		if err == nil && (current.Status == instance.Failed || wait && !removed && isBroken(current.Health) || inLine && current.Operation.State == instance.Unsuccessful) {
			return errFailed
		}
		return err
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "first wait for the running operation, the workloads and the end of the Jobs; exit 1 also if it is degraded or missing")
	return cmd
}

func printStatus(r *remote, i instance.Instance) {
	operation := i.Operation
	r.table(append([][]string{
		{"Name:", i.Name},
		{"Status:", statusWord(i.InstanceSummary)},
		{"Health:", describeHealth(r, i.Health)},
		{"Revision:", strconv.Itoa(i.Revision)},
		{"Chart:", i.Chart + " " + i.Version + " " + i.Digest},
		{"Preset:", cmp.Or(i.Preset, "none")},
		{"Place:", fmt.Sprintf("workspace %s, namespace %s on cluster %s", i.Workspace, i.Namespace, i.Cluster)},
		{"Expires:", expiryOf(r, i.InstanceSummary)},
		{"Operation:", fmt.Sprintf("%s by %s %s: %s %s", operation.Kind, cmp.Or(operation.Actor, "Berth"), r.ago(operation.CreatedAt),
			operation.State, wordIf(operation.FinishedAt == nil && !i.Waits(), operation.Progress, ""))},
	}, gpuRows(r, i.InstanceSummary)...))
	if operation.State == instance.Waiting {
		r.say("")
		printWait(r, i)
	} else if note := besideBerth(i.InstanceSummary); note != "" {
		r.say("\n%s", note)
	}
	if operation.Warning != "" {
		r.say("\nWarning: %s", operation.Warning)
	}
	r.hint(operation.CommandLine)
	if text, err := yaml.Marshal(i.Values); err == nil && len(i.Values) > 0 {
		r.say("\nValues%s:\n%s", wordIf(i.Waits() && i.Revision > 0, " as applied", "")+wordIf(i.ValuesHidden, " (viewers see only the keys)", ""), indented(string(text)))
	}
	if operation.State == instance.Unsuccessful {
		r.say("")
		printFailure(r, i)
	} else if i.Notes != "" {
		r.say("\nNotes:\n%s", indented(i.Notes))
	}
}

// besideBerth explains a status that is not of Berth's making.
func besideBerth(i instance.InstanceSummary) string {
	switch {
	case i.Status == instance.Uninstalled:
		return fmt.Sprintf("Its release was removed beside Berth. `berth deploy %s` installs it again with these values, and `berth uninstall %[1]s` removes the instance.", i.Name)
	case i.Status.Pending() && !i.Busy():
		return fmt.Sprintf("The Helm program is changing it. If that was killed, an owner can take its revision over: `berth take-over %s`", i.Name)
	}
	return ""
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ")
}

func historyCommand() *cobra.Command {
	return tenantCommand("history INSTANCE", "List an instance's revisions, newest first", func(r *remote) error {
		defer noteWait(r)
		return showList(r, r.instancePath("history"), "REVISION,STATUS,VERSION,BY,WHEN,WHAT", func(revision instance.Revision) []string {
			operation := revision.Operation
			return []string{strconv.Itoa(revision.Revision), revision.Status, revision.Version, cmp.Or(operation.Actor, "Berth"),
				r.ago(operation.CreatedAt), fmt.Sprintf("%.100s", describeRevision(revision))}
		})
	})
}

func describeRevision(revision instance.Revision) string {
	operation := revision.Operation
	switch {
	case operation.Cause != "" || operation.Warning != "":
		return fmt.Sprintf("%s: %s", operation.Kind, cmp.Or(operation.Cause, operation.Warning))
	case operation.Kind == instance.Adopt:
		return "made outside Berth" + wordIf(len(revision.Changes) > 0, ": ", "") + changedPaths(revision)
	case operation.Kind == instance.Rollback:
		return fmt.Sprintf("rollback to %d", revision.RollbackTo)
	case operation.Kind != instance.Upgrade || len(revision.Changes) == 0:
		return string(operation.Kind)
	}
	return "upgrade: " + changedPaths(revision)
}

func changedPaths(revision instance.Revision) string {
	paths := make([]string, len(revision.Changes))
	for i, change := range revision.Changes {
		paths[i] = change.Path
	}
	return strings.Join(paths, ", ")
}
