package cli

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/berth-sh/berth/internal/client"
	"github.com/berth-sh/berth/internal/instance"
	"github.com/berth-sh/berth/internal/report"
	"github.com/berth-sh/berth/internal/server"
)

func rollbackCommand() *cobra.Command {
	var o operationOptions
	var dryRun bool
	cmd := o.bindChecked(tenantCommand("rollback INSTANCE [REVISION]", "Check an earlier revision, by default the last that ran, and go back to it", func(r *remote) error {
		revision, err := strconv.Atoi(r.args[1])
		if r.args[1] != "" && (err != nil || revision < 0) {
			return fmt.Errorf("%q is not a revision: `berth history %s` lists them", r.args[1], r.args[0])
		}
		request := &instance.RollbackRequest{Revision: revision, Options: o.options(r)}
		preview := func() (*report.Report, error) {
			return client.Call[*report.Report](r.ctx, r.Client, http.MethodPost, r.instancePath("rollback", "preview"), request)
		}
		if !dryRun {
			if err := o.tellOfStart(r, &request.Options, true, preview); err != nil {
				return err
			}
			return o.startChecked(r, r.instancePath("rollback"), request, &request.Options)
		}
		checked, err := preview()
		if err != nil {
			return err
		}
		return o.concludeDryRun(r, checked)
	}))
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the check and the diff, and change nothing")
	return cmd
}

func stopCommand() *cobra.Command {
	var o operationOptions
	return o.bindWait(tenantCommand("stop INSTANCE", "Free an instance's CPUs and GPUs, and keep its data", func(r *remote) error {
		return o.start(r, http.MethodPost, r.instancePath("stop"), nil)
	}))
}

func cancelCommand() *cobra.Command {
	return tenantCommand("cancel INSTANCE", "Give up an instance's running or waiting operation; what it applied stays", func(r *remote) error {
		return showChange(r, http.MethodPost, r.instancePath("cancel"), nil, func(i instance.Instance) string {
			if i.Operation.FinishedAt != nil {
				return fmt.Sprintf("Cancelled the %s of %s.", i.Operation.Kind, i.Name)
			}
			return fmt.Sprintf("Cancelling the %s of %s.", i.Operation.Kind, i.Name)
		})
	})
}

func extendCommand() *cobra.Command {
	cmd := tenantCommand("extend INSTANCE LIFETIME", "Set how long from now an instance runs before it is stopped", func(r *remote) error {
		var lifetime span
		if err := lifetime.Set(r.args[1]); err != nil {
			return err
		}
		return showChange(r, http.MethodPost, r.instancePath("extend"), server.Extension{Lifetime: lifetime.Duration.String()}, func(i instance.Instance) string {
			if i.ExpiresAt == nil {
				return i.Name + " does not expire."
			}
			return i.Name + " " + r.expires(*i.ExpiresAt) + "."
		})
	})
	cmd.Example = "  berth extend chat 3d\n  berth extend chat 0    # never, if the workspace has no maximum"
	return cmd
}

func adoptCommand() *cobra.Command {
	var request instance.AdoptRequest
	cmd := tenantCommand("adopt RELEASE [CHART]", "Make an instance of a Helm release that is already in the workspace's namespace", func(r *remote) error {
		request.Chart = r.args[1]
		return showChange(r, http.MethodPost, r.instancePath("adopt"), request, func(i instance.Instance) string {
			return fmt.Sprintf("Adopted %s at revision %d, with its history and values.", i.Name, i.Revision)
		})
	})
	cmd.Long = cmd.Short + ".\n\nCHART is where later upgrades find its chart: a registry's name, a slash, and the path there."
	clusterFlag(cmd, &request.Cluster, "the cluster (default: the workspace's only one)")
	cmd.Flags().BoolVar(&request.TakeOver, "take-over", false, "first mark as failed a revision that a killed Helm program has left unfinished")
	return cmd
}

func takeOverCommand() *cobra.Command {
	cmd := tenantCommand("take-over INSTANCE", "Mark as failed a revision that a killed Helm program has left unfinished (owners only)", func(r *remote) error {
		return showChange(r, http.MethodPost, r.instancePath("take-over"), nil, func(i instance.Instance) string {
			return fmt.Sprintf("Revision %d of %s is marked as failed. You can now deploy it, roll it back or uninstall it.", i.Revision, i.Name)
		})
	})
	cmd.Long = cmd.Short + ".\n\nBerth cannot see whether that program still runs, so make sure of it first. What the revision has applied stays."
	return cmd
}

func forgetCommand() *cobra.Command {
	return tenantCommand("forget INSTANCE", "Remove an instance from Berth, and leave its release on the cluster", func(r *remote) error {
		err := r.Do(r.ctx, http.MethodPost, r.instancePath("forget"), nil)
		if err == nil {
			r.say("Berth has forgotten %s. Its release is still on the cluster.", r.args[0])
		}
		return err
	})
}
